package resolver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/registry"
)

const derived = "21ce0a5a-d33a-5556-a805-02a96bcd4ce1"

func id(n int) string { return fmt.Sprintf("abcdef%02d-0000-4000-8000-000000000000", n) }

func newStore(t *testing.T) Store {
	p := registry.Open(registry.Default, t.TempDir())
	return Store{Dir: p.DataDir + "/" + p.PinFolder, Sessions: p.Sessions()}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		t.Fatal("cannot write", path)
	}
}

func writeSession(t *testing.T, s Store, id, info string) {
	t.Helper()
	write(t, filepath.Dir(s.Dir)+"/session-state/"+id+"/workspace.yaml", info)
	write(t, filepath.Dir(s.Dir)+"/session-state/"+id+"/events.jsonl", `{"type":"user.message"}`+"\n")
}

func TestChoose(t *testing.T) {
	s, a := newStore(t), Agent{Name: "alpha", Workspace: t.TempDir() + "/My Drive: #1 'é'", Former: []string{"/former"}}
	session := func(n int, text string) { writeSession(t, s, id(n), text) }
	if os.Mkdir(a.Workspace, 0o700) != nil || os.Symlink(a.Workspace, filepath.Dir(s.Dir)+"/link") != nil {
		t.Fatal("cannot make the workspace")
	}
	here := "cwd: '" + strings.ReplaceAll(a.Workspace, "'", "''") + "'\n"
	for _, step := range []struct {
		name   string
		change func()
		want   string
	}{
		{"nothing yet", func() {}, derived},
		{"a name that quotes the folder", func() { session(1, "name: |\n  "+here+"cwd: /other\n") }, derived},
		{"a damaged file", func() { session(2, "\x00\x00"+here) }, derived},
		{"a former workspace", func() { session(3, "cwd: /former\nupdated_at: 2026-01-01T00:00:00Z") }, id(3)},
		{"a later one", func() { session(4, here+"updated_at: 2026-02-01T00:00:00.000Z") }, id(4)},
		{"an older one with a summary", func() { session(5, here+"summary_count: 1\nupdated_at: 2025-02-01T00:00:00Z") }, id(5)},
		{"more summaries do not outrank", func() { session(6, here+"summary_count: 9\nupdated_at: 2025-01-01T00:00:00Z") }, id(5)},
		{"an app's", func() { session(7, here+"client_name: sdk\nsummary_count: 1\nupdated_at: 2027-01-01T00:00:00Z") }, id(5)},
		{"retired", func() {
			write(t, a.Workspace+"/.ca-retired-sessions", "\ufeff# old\r\n "+strings.ToUpper(id(5))+" \r\n")
		}, id(6)},
		{"another agent's pin", func() { write(t, s.PinPath("beta"), id(6)) }, id(4)},
		{"never prompted", func() {
			session(8, here+"updated_at: 2026-03-01T00:00:00Z")
			write(t, filepath.Dir(s.Dir)+"/session-state/"+id(8)+"/events.jsonl", `{"type":"session.start"}`)
		}, id(4)},
		{"another spelling", func() { session(9, "cwd: "+filepath.Dir(s.Dir)+"/link\nupdated_at: 2026-04-01T00:00:00Z") }, id(9)},
		{"a folded entry", func() {
			session(10, strings.Replace(here, "My Drive", "My\n  Drive", 1)+"updated_at: 2026-05-01T00:00:00Z")
		}, id(10)},
		{"excluded by the caller", func() { a.Excluded = map[string]string{id(10): "once beta's"} }, id(9)},
	} {
		step.change()
		if got, _, err := s.Choose(a); err != nil || got != step.want {
			t.Fatalf("%s: got %s (%v), want %s", step.name, got, err, step.want)
		}
	}
}

func TestRetiredDerivedIDGivesARandomOne(t *testing.T) {
	a := Agent{Name: "alpha", Workspace: t.TempDir()}
	write(t, a.Workspace+"/.ca-retired-sessions", id(1)+"\n"+derived)
	if got, _, err := newStore(t).Choose(a); err != nil || got == derived || len(got) != len(derived) {
		t.Errorf("got %q, %v", got, err)
	}
	write(t, a.Workspace+"/.ca-retired-sessions", id(1)+"\nabcdef\n")
	if _, _, err := newStore(t).Choose(a); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a mistyped line gave %v", err)
	}
}

func TestDerivedIDOfAnotherFolderIsNotUsed(t *testing.T) {
	s := newStore(t)
	writeSession(t, s, derived, "cwd: /src/web")
	if got, _, err := s.Choose(Agent{Name: "alpha", Workspace: "/src/payroll"}); err != nil || got == derived || len(got) != len(derived) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDerivedIDWithADamagedRecordIsKept(t *testing.T) {
	for _, info := range []string{"", "\x00\x00", "id: " + derived} {
		s := newStore(t)
		writeSession(t, s, derived, info)
		if got, _, err := s.Choose(Agent{Name: "alpha", Workspace: "/src/web"}); err != nil || got != derived {
			t.Errorf("%q: got %q, %v", info, got, err)
		}
	}
}

func TestPin(t *testing.T) {
	s := newStore(t)
	utf16 := "\xff\xfe" + strings.Join(strings.Split(id(1), ""), "\x00") + "\x00"
	for text, good := range map[string]bool{
		id(1) + "\n": true, "\ufeff  " + strings.ToUpper(id(1)) + " \r\n\r\n": true, utf16: true,
		"": false, id(1)[:8]: false, id(1) + "\n" + id(2): false, "{" + id(1) + "}": false, id(1) + strings.Repeat(" ", 4<<10): false,
	} {
		write(t, s.PinPath("a"), text)
		if got, err := s.Pin("a"); good != (err == nil) || good != (got == id(1)) {
			t.Errorf("%.60q: got %q, %v", text, got, err)
		}
	}
}

func FuzzPin(f *testing.F) {
	f.Add([]byte("\ufeff" + id(1) + "\r\n"))
	f.Add([]byte("\xff\xfe../"))
	f.Fuzz(func(t *testing.T, data []byte) {
		store := newStore(t)
		if err := files.WriteCache(store.PinPath("a"), data); err != nil {
			t.Fatal(err)
		}
		got, err := store.Pin("a")
		if clean, _ := program.ParseID(got); clean != got || (err == nil) == (got == "") || strings.Trim(got, "0123456789abcdef-") != "" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestPinningByAPrefix(t *testing.T) {
	s, a := newStore(t), Agent{Name: "alpha", Workspace: "/w"}
	writeSession(t, s, id(1), "cwd: /w\n")
	writeSession(t, s, id(20), "cwd: /other\n")
	session, err := s.Expand("abcdef0")
	if err = errors.Join(err, s.SetPin(a.Name, session)); err != nil {
		t.Fatal(err)
	}
	pin, _ := s.Pin(a.Name)
	pinned, _ := s.Pinned()
	ranked, _ := s.Rank(a)
	if pin != id(1) || !slices.Equal(pinned, []string{"alpha"}) || len(ranked) != 1 || ranked[0].ID != id(1) {
		t.Errorf("got the pin %s, the agents %q and the sessions %+v", pin, pinned, ranked)
	}
}

// countingSessions counts the reads of all sessions.
type countingSessions struct {
	program.Sessions
	reads *int
}

func (c countingSessions) InFolders(dirs []string) (map[string]program.Info, error) {
	*c.reads++
	return c.Sessions.InFolders(dirs)
}

func TestSessionsOfAFleetAreReadOnce(t *testing.T) {
	s, shared, reads := newStore(t), t.TempDir(), 0
	s.Sessions = countingSessions{s.Sessions, &reads}
	link := t.TempDir() + "/link"
	if err := os.Symlink(shared, link); err != nil {
		t.Fatal(err)
	}
	for n, cwd := range []string{shared, link, shared, shared, "/gone", "/elsewhere", shared + "\nclient_name: sdk"} {
		writeSession(t, s, id(n), "cwd: "+cwd+"\n")
	}
	write(t, s.PinPath("unlisted"), id(3))
	agents := []Agent{
		{Name: "first", Workspace: shared},
		{Name: "second", Workspace: shared, Present: []string{id(2)}},
		{Name: "moved", Workspace: "/new", Former: []string{"/gone"}},
	}
	got, err := s.SessionsOf(agents, Past{"moved": {{Session: id(5)}}}, time.Time{})
	for name, want := range map[string][]string{"first": {id(0), id(1)}, "second": {id(2)}, "moved": {id(4), id(5)}} {
		if slices.Sort(got[name]); !slices.Equal(got[name], want) {
			t.Errorf("%s has %q, want %q", name, got[name], want)
		}
	}
	if err != nil || reads != 1 {
		t.Errorf("%d reads, %v", reads, err)
	}
}
