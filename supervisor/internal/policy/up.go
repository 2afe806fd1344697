package policy

import (
	"time"

	"ca/internal/program"
)

// "Is it up?" has one answer: its state is not Starting. No file of a program's says so. A host
// decides it by CameUp and writes that down, and Facts.starting goes by the host's word if there is one.

const (
	// boxSettles is how long the input box must show. A start-up dialog or a failure can still follow
	// its first frame.
	boxSettles = 250 * time.Millisecond
	// assumeUpAfter is for a program that has opened its session, and whose screen is not recognised.
	assumeUpAfter = 15 * time.Second
)

// CameUp reports whether a program that is watched has finished starting. boxSince is when its input
// box was last missing, or its session changing. asksFirst is as in program.Traits.
func CameUp(shown program.Shown, screen program.Screen, asksFirst bool, boxSince, now time.Time) bool {
	switch {
	case shown.Session == "" || shown.Changing:
		return screen.Dialog != "" && asksFirst
	case screen.Dialog != "":
		return true
	case screen.Box:
		return now.Sub(boxSince) >= boxSettles
	}
	return shown.Rank >= program.ByMemory && now.Sub(shown.Since) > assumeUpAfter
}

// StartTime is how long a program that shows nothing yet counts as starting.
const StartTime = time.Minute

func (f Facts) young(now time.Time) bool { return now.Sub(f.Started) < StartTime }

func (f Facts) starting(now time.Time) bool {
	if f.Shown.Changing {
		// The old frame stays on screen for a while after a restart.
		justChanged := now.Sub(f.Shown.Since).Abs() < StartTime || now.Sub(f.Activity.Last).Abs() < StartTime
		return f.young(now) || justChanged || !f.Screen.Box
	}
	if f.HostBehind && f.young(now) {
		// A script that sees idle goes on to read the pin or to type, and expects on_start to have fired.
		return true
	}
	neverUsed := f.young(now) && f.Activity.TurnID == ""
	return !f.Screen.Box && !f.Drew && (f.HostStarting || neverUsed)
}
