package fleet

import (
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/supervisor/internal/timing"
)

// Keys show on screen only some time after they were typed. Until then the
// terminal alone tells of them: they wait in it, or its access time has moved.

// SetBack is how much earlier a host makes its terminal's times after each change. Linux keeps them
// only to 8 s, so the next change would not show.
const SetBack = 16 * time.Second

// echoTime is how long a program that has nothing else to do takes to show a key.
const echoTime = time.Second

// AwaitKeys gives any keys that were just typed into the stacks the time to show, and reports
// whether there were such. It sets UnreadKeys.
func AwaitKeys(clock poll.Clock, stacks []*Stack) (waited bool) {
	typed := slices.DeleteFunc(slices.Clone(stacks), func(s *Stack) bool { return !s.OnTerminal })
	waited = !poll.Soon(clock, timing.Read, func() bool {
		allRead := true
		for _, s := range typed {
			s.UnreadKeys = proc.HasUnreadInput(s.Pane.TTY)
			allRead = allRead && !s.UnreadKeys
		}
		return allRead
	})
	for _, s := range typed {
		lastRead, err := files.LastRead(s.Pane.TTY)
		waited = waited || err == nil && clock.Now().Sub(lastRead) < SetBack+echoTime
	}
	if waited {
		awaitEcho(clock, stacks)
	}
	return waited
}

// awaitEcho counts only the time in which the programs have nothing to do. One that is at work,
// or waits for a processor, may not have got round to the keys.
func awaitEcho(clock poll.Clock, stacks []*Stack) {
	isBusy := func(s *Stack) bool { p, _ := proc.Lookup(s.Inner().PID); return p.Runnable }
	var rested time.Duration
	poll.Soon(clock, timing.Starved, func() bool {
		if !slices.ContainsFunc(stacks, isBusy) {
			rested += timing.Starved.Every
		}
		return rested > echoTime
	})
}
