package copilot

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"ca/internal/program"
)

func TestCheckAndRepair(t *testing.T) {
	sound := eventLog("start prompt begin huge-result answer end")
	for name, c := range map[string]struct{ text, want string }{
		"sound":        {sound, ""},
		"empty":        {"", ""},
		"unknown type": {sound + `{"type":"new.kind","data":1,"id":2}` + "\n", ""},
		"cut":          {sound + `{"type":"user.me`, "line 7: the last line is cut short"},
		"no newline":   {strings.TrimSuffix(sound, "\n"), "line 6: no newline at the end"},
		"garbage":      {strings.Replace(sound, "\n", "\noops\n", 1), "line 2: not a JSON event"},
		"NULs":         {strings.Replace(sound, "\n", "\n\x00\x00", 1), "line 2: NUL bytes"},
		"wrong type":   {sound + `{"type":"user.message","data":{"content":1},"id":"x"}` + "\n", "line 7: data.content has the wrong type in a user.message event"},
	} {
		home := Home(t.TempDir())
		write(t, home.events(idA), c.text)
		checkup, err := home.Check(idA, program.CheckOptions{})
		got := ""
		for _, d := range checkup.Damage {
			got += strings.TrimPrefix(d.String(), home.events(idA)+" ")
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
		if c.want == "" {
			continue
		}
		if _, err := home.Repair(idA, program.CheckOptions{}, t.TempDir(), func() error { return nil }); err != nil {
			t.Fatal(err)
		}
		if after, _ := os.ReadFile(home.events(idA)); !bytes.Equal(after, []byte(sound)) {
			t.Errorf("%s: the repair gave %.300q", name, after)
		}
	}
}

func TestLiveWritersHalfLineIsNoDamage(t *testing.T) {
	home := Home(t.TempDir())
	write(t, home.events(idA), eventLog("start prompt")+`{"type":"assis`)
	if c, err := home.Check(idA, program.CheckOptions{Held: true}); err != nil || c.Total != 0 {
		t.Errorf("got %v, %v", c.Damage, err)
	}
}

func TestRepairBacksOffWhenTheSessionIsOpened(t *testing.T) {
	home, text := Home(t.TempDir()), eventLog("start")+"oops\n"
	write(t, home.events(idA), text)
	_, err := home.Repair(idA, program.CheckOptions{}, t.TempDir(), func() error { return os.ErrExist })
	if after, _ := os.ReadFile(home.events(idA)); err == nil || string(after) != text {
		t.Errorf("got %v, and the log is %q", err, after)
	}
}
