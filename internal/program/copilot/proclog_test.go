package copilot

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"ca/internal/proc"
)

func logLine(verb, id string) string {
	return fmt.Sprintf("2026-01-01T00:00:00.000Z [INFO] %s foreground session: %s\n", verb, id)
}

func TestReadForeground(t *testing.T) {
	openA, openB, closeA, closeB := logLine("Registering", idA), logLine("Registering", idB), logLine("Unregistering", idA), logLine("Unregistering", idB)
	for _, c := range []struct {
		name, log, kept, session string
		closed                   bool
	}{
		{"empty", "", "", "", false},
		{"switched", openA + closeA + openB, "", idB, false},
		{"the old one closed late", openA + openB + closeA, "", idB, false},
		{"exited", openB + closeB, "", idB, true},
		{"quoted in a debug line", openA + "2026-01-01T00:00:01.000Z [DEBUG] prompt: " + openB, "", idA, false},
		{"truncated in place", "later noise\n", openA + openB, idB, false},
	} {
		path := t.TempDir() + "/process-1-2.log"
		write(t, path, c.log)
		write(t, strings.TrimSuffix(path, ".log")+".1.log", c.kept)
		if fg := ReadForeground(path); fg.Session != c.session || fg.Closed != c.closed {
			t.Errorf("%s: got %+v", c.name, fg)
		}
	}
}

func TestFindIgnoresTheLogOfAReusedPID(t *testing.T) {
	home, now := Home(t.TempDir()), time.Now()
	p := proc.Process{ID: proc.ID{PID: os.Getpid()}, Started: now}
	path := func(at time.Time) string {
		return fmt.Sprintf("%s/process-%d-%d.log", home.logs(), at.UnixMilli(), p.PID)
	}
	write(t, path(now.Add(-time.Hour)), "")
	if got := (&Logs{Home: home}).Find(p, Command{}); got != "" {
		t.Errorf("got %s", got)
	}
	write(t, path(now), "")
	if got := (&Logs{Home: home}).Find(p, Command{}); got != path(now) {
		t.Errorf("got %q", got)
	}
}

func FuzzProcessLog(f *testing.F) {
	f.Add(logLine("Registering", idA) + logLine("Unregistering", idA) + "Registering foreground session: \xff")
	path := f.TempDir() + "/process-1-2.log"
	f.Fuzz(func(t *testing.T, junk string) {
		write(t, path, junk)
		fg := ReadForeground(path)
		if id, _ := ParseID(fg.Session); id != fg.Session {
			t.Fatalf("%q is no session id", fg.Session)
		}
		tail := NewTail(path)
		fg = FollowForeground(tail, fg)
		write(t, path, junk+"\n"+logLine("Registering", idB))
		if read, followed := ReadForeground(path), FollowForeground(tail, fg); read.Session != idB || followed != read {
			t.Fatalf("read %+v, and followed %+v", read, followed)
		}
	})
}
