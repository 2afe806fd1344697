package host

import (
	"time"

	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/program/copilot"
)

// turns follows the events of the session on screen.
type turns struct {
	events *copilot.Follower
	// followed and follower name the session and the process behind events.
	followed string
	follower proc.ID
	activity copilot.Activity
	// shells were still running when the last turn ended.
	shells []proc.ID
}

func (w *watch) followTurns() {
	fresh := w.followed != w.Session || w.follower != w.live.ID
	if fresh {
		// From the moment that it came on screen, so that no turn is missed.
		since := w.fg.At
		if w.follower != w.live.ID || since.IsZero() {
			since = w.live.Started
		}
		w.turns = turns{events: w.home.Follow(w.Session, since, false), followed: w.Session, follower: w.live.ID}
	}
	events, rewritten := w.events.Next()
	for _, e := range events {
		// An approval that a rule grants at once is no reason to call the
		// user, so waiting is reported only if it lasts to the last event.
		if w.activity.Apply(e); w.activity.Waiting() == "" {
			w.reportActivity()
		}
	}
	if rewritten || fresh && len(events) == 0 {
		w.activity, _ = w.home.Activity(w.Session, w.live.Started)
	}
	if len(events) > 0 && !w.atPrompt {
		w.nextCapture = time.Time{}
	}
	w.reportActivity()
}

func (w *watch) reportActivity() {
	switch {
	case w.activity.Waiting() != "":
		w.report(fleet.Waiting, w.activity.Waiting())
	case w.activity.Working():
		w.shells = nil
		w.report(fleet.Working, "")
	case w.dialog != "":
		w.report(fleet.Waiting, w.dialog)
	case w.state == fleet.Working && w.hasShells():
	default:
		w.report(fleet.Idle, "")
	}
}

// hasShells reads the process table once at the end of a turn, and again only
// when the shells that it found have exited.
func (w *watch) hasShells() bool {
	if len(proc.Wait(w.shells, 0)) > 0 {
		return true
	}
	finder, err := w.finder()
	if w.shells = nil; err == nil {
		w.shells = proc.IDs(finder.Shells(w.live.Process))
	}
	return len(w.shells) > 0
}
