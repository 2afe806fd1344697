package state

import (
	"os"
	"strings"
	"testing"

	"ca/internal/files"
)

// formatOne is a record as format 1 stores it. Every later release must read it.
const formatOne = `{"version":1,"name":"a","dir":"/d","workspace":"/d","real":"/r","former":["/f"],"bin":"/copilot","flags":["--yolo"],` +
	`"config_flags":["--remote"],"spared":[{"pid":5,"start":6}],"running":true,` +
	`"drain":{"at":"2026-01-01T00:00:00Z","session":"s","pane":{"pid":7,"start":8}}}` + "\n"

func TestFormatOneOpensWhole(t *testing.T) {
	d := Dir(t.TempDir())
	if err := files.Write(d.RecordPath("a"), []byte(formatOne)); err != nil {
		t.Fatal(err)
	}
	r, err := d.Record("a")
	if err == nil {
		err = d.SaveRecord(r)
	}
	if got, _ := os.ReadFile(d.RecordPath("a")); err != nil || string(got) != formatOne {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestUnreadableRecordsAreErrors(t *testing.T) {
	d := Dir(t.TempDir())
	for text, want := range map[string]string{`{"version":2,"name":7}`: "upgrade ca", `{"vers`: "mend or delete", `{"version":1,"name":"A"}`: "belongs to the agent A"} {
		if err := files.Write(d.RecordPath("a"), []byte(text)); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Record("a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
