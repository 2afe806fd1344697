package fleet

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// Shown is the answer to "which session is on screen?".
type Shown struct {
	// Session is "" if the evidence is missing or conflicts.
	Session string
	// Evidence is why it is that one, or why that cannot be said.
	Evidence string
	// Changing is true while Copilot starts, switches or exits.
	Changing bool
	// Confirmed is true if Copilot's log or lock says so, and not just argv.
	Confirmed bool
}

// StartTime is how long a Copilot that shows nothing yet counts as starting.
const StartTime = time.Minute

func (f Finder) shown(s *Stack) Shown {
	c := s.Inner()
	fg := c.Foreground
	for _, m := range s.Superseded() {
		if m.Foreground.At.After(c.Started) && m.Foreground.At.After(fg.At) && !m.Foreground.Closed {
			return Shown{Evidence: fmt.Sprintf("the evidence conflicts: pid %d registered %s after its child %d took over", m.PID, m.Foreground.Session, c.PID)}
		}
	}
	if fg.Session != "" {
		source := fmt.Sprintf("%s last registered %s as the foreground session", filepath.Base(c.Log), fg.Session)
		if !f.Probe.HasSession(fg.Session) {
			return Shown{Evidence: source + ", which has no folder", Changing: true}
		}
		if f.Probe.Throwaway(c) {
			return Shown{Evidence: source + ", on its way to resuming " + c.Command.Session(), Changing: true}
		}
		if fg.Closed {
			source += ", and has let go of it since"
		}
		return Shown{fg.Session, source, fg.Closed, true}
	}
	argv := c.Command.Session()
	switch locked := f.Probe.LockedBy(c.Process); {
	case len(locked) == 1:
		return Shown{locked[0], fmt.Sprintf("pid %d logs no foreground session, and its one lock is on %s", c.PID, locked[0]), false, true}
	case len(locked) > 1:
		return Shown{Evidence: fmt.Sprintf("pid %d logs no foreground session, and has locks on %s", c.PID, strings.Join(locked, " and "))}
	case argv != "":
		return Shown{Session: argv, Evidence: fmt.Sprintf("pid %d has no log line or lock, and its argv names %s", c.PID, argv)}
	}
	return Shown{Evidence: fmt.Sprintf("pid %d has no log line, lock or session id in its argv", c.PID)}
}

// Settled reports whether the session on screen is known and not changing.
func (s Shown) Settled() bool { return s.Session != "" && !s.Changing }
