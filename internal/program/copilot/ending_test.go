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
		"/exit":                          {program.Exit{Status: exited(0), WasUp: true, Closed: true}, program.Left},
		"/exit with no process log":      {program.Exit{Status: exited(0), WasUp: true}, program.Left},
		"/exit before it counted as up":  {program.Exit{Status: exited(0), Closed: true}, program.Left},
		"/exit after it changed parents": {program.Exit{WasUp: true, Closed: true}, program.Left},
		"/restart":                       {program.Exit{Status: exited(exitRestart), WasUp: true, Closed: true}, program.Restart},
		"trust refused":                  {program.Exit{Status: exited(1), WasUp: true, AtDialog: true, Closed: true}, program.Left},
		"it never opened a session":      {program.Exit{Status: exited(0)}, program.Died},
		"it failed after opening one":    {program.Exit{Status: exited(1), Closed: true}, program.Died},
		"it vanished":                    {program.Exit{WasUp: true}, program.Died},
		"it was killed":                  {program.Exit{Status: &killed, WasUp: true}, program.Died},
	} {
		c.exit.Output, c.exit.Keys = func() string { return "" }, program.FreshKey
		if got := Driver(t.TempDir()).Ended(c.exit).Kind; got != c.want {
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
		"it closed its session":  {closed(sessionID(1)), program.Left},
		"it left it open":        {opened(sessionID(1)), program.Died},
		"another agent's closed": {closed(sessionID(2)), program.Died},
	} {
		home, started, clean := Home(t.TempDir()), time.Now(), syscall.WaitStatus(0)
		write(t, fmt.Sprintf("%s/process-%d-%d.log", home.logs(), started.UnixMilli(), deadPID), c.log)
		exit := program.Exit{Status: &clean, Session: sessionID(1), Started: started, Keys: program.FreshKey}
		exit.Output = func() string { return "" }
		if got := Driver(home).Ended(exit).Kind; got != c.want {
			t.Errorf("%s: got kind %d, want %d", name, got, c.want)
		}
	}
}

func TestExitOrSignal(t *testing.T) {
	listed := func(working bool) string {
		return fmt.Sprintf(`{%q: {"openedAt": %q, "working": %t}}`, sessionID(1), time.Now().Format(time.RFC3339Nano), working)
	}
	for name, c := range map[string]struct {
		keys          program.Keys
		open, history string
		want          program.EndKind
	}{
		"no key":                           {program.NoKey, "{}", "", program.Died},
		"a key, and it is still listed":    {program.FreshKey, listed(false), "", program.Died},
		"a key, and it is listed at work":  {program.FreshKey, listed(true), "", program.Left},
		"a key, and no records":            {program.FreshKey, "", "", program.Left},
		"a spent key, and no records":      {program.SpentKey, "", "", program.Died},
		"a spent key, and it was unlisted": {program.SpentKey, "{}", "", program.Left},
		"a spent key, after /exit":         {program.SpentKey, "", `{"commandHistory": ["/exit", "hello"]}`, program.Left},
		"a spent key, after an old /exit":  {program.SpentKey, "", `{"commandHistory": ["hello", "/exit"]}`, program.Died},
		"a key that was queued in a turn":  {program.QueuedKey, listed(false), "", program.Left},
	} {
		home, clean := t.TempDir(), syscall.WaitStatus(0)
		for file, text := range map[string]string{"open-sessions-state.json": c.open, "command-history-state.json": c.history} {
			if text != "" {
				write(t, home+"/"+file, text)
			}
		}
		exit := program.Exit{Status: &clean, Session: sessionID(1), Started: time.Now().Add(-time.Hour), WasUp: true, Keys: c.keys}
		if got := Driver(home).Ended(exit).Kind; got != c.want {
			t.Errorf("%s: got kind %d, want %d", name, got, c.want)
		}
	}
}
