package fleet

import (
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
)

// Keys show on screen only some time after they were typed. Until then the
// terminal alone tells of them: they wait in it, or its access time has moved.

const (
	// SetBack is how much earlier a host makes its terminal's times after each
	// change. Linux keeps them only to 8 s, so the next change would not show.
	SetBack = 16 * time.Second
	// readTime is how long a program gets to read keys, and echoTime to show them.
	readTime = 2 * time.Second
	echoTime = time.Second
	// starvedTime is how much longer it gets on a machine that keeps it waiting.
	starvedTime = 8 * time.Second
)

// AwaitKeys gives any keys that were just typed into the stacks the time to show,
// and reports whether there were such. It sets UnreadKeys.
func AwaitKeys(stacks []*Stack) (waited bool) {
	deadline := time.Now().Add(readTime)
	for _, s := range stacks {
		if !s.OnTerminal {
			continue
		}
		for s.UnreadKeys = proc.HasUnreadInput(s.Pane.TTY); s.UnreadKeys && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
			s.UnreadKeys = proc.HasUnreadInput(s.Pane.TTY)
		}
		lastRead, err := files.LastRead(s.Pane.TTY)
		waited = waited || s.UnreadKeys || err == nil && time.Since(lastRead) < SetBack+echoTime
	}
	if waited {
		awaitEcho(stacks)
	}
	return waited
}

// awaitEcho counts only the time in which the programs have nothing to do. One that is at work,
// or waits for a processor, may not have got round to the keys.
func awaitEcho(stacks []*Stack) {
	const tick = 20 * time.Millisecond
	isBusy := func(s *Stack) bool { p, _ := proc.Lookup(s.Inner().PID); return p.Runnable }
	deadline := time.Now().Add(echoTime + starvedTime)
	for rested := time.Duration(0); rested < echoTime && time.Now().Before(deadline); {
		if time.Sleep(tick); !slices.ContainsFunc(stacks, isBusy) {
			rested += tick
		}
	}
}
