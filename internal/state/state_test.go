package state

import (
	"errors"
	"os"
	"strings"
	"testing"

	"ca/internal/files"
)

// The files as format 1 stores them, with every field set. Every later release
// must read them whole.
const (
	recordOne = `{"version":1,"name":"a","dir":"/d","workspace":"/d","real":"/r","former":["/f"],"bin":"/copilot","flags":["--yolo"],` +
		`"config_flags":["--remote"],"spared":[{"pid":5,"start":6}],"running":true,` +
		`"drain":{"at":"2026-01-01T00:00:00Z","session":"s","pane":{"pid":7,"start":8}}}`
	runOne = `{"version":1,"boot":"b","host":{"pid":1,"start":2},"live":{"pid":3,"start":4},"log":"/l","session":"s","phase":"crashed",` +
		`"at":"2026-01-01T00:00:00Z","tried":"t","error":"e"}`
	fleetOne     = `{"version":1,"socket":"/s","checked":["/copilot 1 2"]}`
	migrationOne = `{"version":1,"old":"/o","new":"/n","done":["d"],"records":[` + recordOne + `]}`
)

func TestFormatOneOpensWhole(t *testing.T) {
	path := t.TempDir() + "/file.json"
	for text, value := range map[string]stored{recordOne: &Record{}, runOne: &Run{}, fleetOne: &Fleet{}, migrationOne: &Migration{}} {
		err := errors.Join(files.Write(path, []byte(text)), load(path, value), save(path, value))
		// It may be saved as a later format.
		_, want, _ := strings.Cut(text, ",")
		if got, _ := os.ReadFile(path); err != nil || !strings.HasSuffix(string(got), ","+want+"\n") {
			t.Errorf("got %s (%v), want %s", got, err, text)
		}
	}
}

func TestUnreadableRecordsAreErrors(t *testing.T) {
	d := Dir(t.TempDir())
	for text, want := range map[string]string{`{"version":99,"name":7}`: "upgrade ca", `{"vers`: "mend or delete", `{"version":1,"name":"A"}`: "belongs to the agent A"} {
		if err := files.Write(d.RecordPath("a"), []byte(text)); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Record("a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNewerFilesAreNotOverwritten(t *testing.T) {
	d := Dir(t.TempDir())
	const newer = `{"version":99}`
	for path, save := range map[string]func() error{
		d.RecordPath("a"): func() error { return d.SaveRecord(Record{Name: "a"}) },
		d.runPath("a"):    func() error { return d.SaveRun("a", Run{}) },
		d.viewPath("a"):   func() error { return d.SaveView("a", View{}) },
		d.fleetPath():     func() error { return d.SaveFleet(Fleet{}) },
		d.migrationPath(): func() error { return d.BeginMigration(Migration{}) },
	} {
		if err := files.Write(path, []byte(newer)); err != nil {
			t.Fatal(err)
		}
		_, refused := errors.AsType[*NewerError](save())
		if got, _ := os.ReadFile(path); !refused || string(got) != newer {
			t.Errorf("%s: refused %t, and it holds %s", path, refused, got)
		}
	}
}
