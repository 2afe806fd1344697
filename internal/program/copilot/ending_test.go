package copilot

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"ca/internal/program"
)

func TestKindOfEnding(t *testing.T) {
	exited := func(code int) *syscall.WaitStatus { s := syscall.WaitStatus(code << 8); return &s }
	killed := syscall.WaitStatus(syscall.SIGKILL)
	for name, c := range map[string]struct {
		exit program.Exit
		want program.EndKind
	}{
		"/exit":                          {program.Exit{Status: exited(0), WasUp: true, Closed: true}, program.Orderly},
		"/exit with no process log":      {program.Exit{Status: exited(0), WasUp: true}, program.Orderly},
		"/exit before it counted as up":  {program.Exit{Status: exited(0), Closed: true}, program.Orderly},
		"/exit after it changed parents": {program.Exit{WasUp: true, Closed: true}, program.Orderly},
		"/restart":                       {program.Exit{Status: exited(exitRestart), WasUp: true, Closed: true}, program.Restart},
		"trust refused":                  {program.Exit{Status: exited(1), WasUp: true, AtDialog: true, Closed: true}, program.Orderly},
		"it never opened a session":      {program.Exit{Status: exited(0)}, program.Died},
		"it failed after opening one":    {program.Exit{Status: exited(1), Closed: true}, program.Died},
		"it vanished":                    {program.Exit{WasUp: true}, program.Died},
		"it was killed":                  {program.Exit{Status: &killed, WasUp: true}, program.Died},
	} {
		c.exit.Output = func() string { return "" }
		if got := Program(t.TempDir()).Ended(c.exit).Kind; got != c.want {
			t.Errorf("%s: got kind %d, want %d", name, got, c.want)
		}
	}
}

func TestExitOfAProcessThatWasNeverSeen(t *testing.T) {
	const deadPID = 1 << 30
	opened := func(id string) string { return logLine("Registering", id) }
	closed := func(id string) string { return opened(id) + logLine("Unregistering", id) }
	for name, c := range map[string]struct {
		log  string
		want program.EndKind
	}{
		"it closed its session":  {closed(sessionID(1)), program.Orderly},
		"it left it open":        {opened(sessionID(1)), program.Died},
		"another agent's closed": {closed(sessionID(2)), program.Died},
	} {
		home, started, clean := Home(t.TempDir()), time.Now(), syscall.WaitStatus(0)
		write(t, fmt.Sprintf("%s/process-%d-%d.log", home.logs(), started.UnixMilli(), deadPID), c.log)
		exit := program.Exit{Status: &clean, Launch: program.Launch{Session: sessionID(1)}, Started: started, Output: func() string { return "" }}
		if got := Program(home).Ended(exit).Kind; got != c.want {
			t.Errorf("%s: got kind %d, want %d", name, got, c.want)
		}
	}
}
