package host

import (
	"time"

	"ca/internal/api"
	"ca/internal/program"
)

// keyTrail follows whether a key may be why the program ends. A key that asks for an exit takes the
// input box away at once, or at the end of the turn in which it was typed.
type keyTrail struct {
	// last is when the program last read its terminal.
	last time.Time
	// isFresh is true until the last key has been seen to do something else.
	isFresh bool
	// isQueued is true from a key in a turn until the program has been seen at rest, after any turns queued with it.
	isQueued bool
	// inTurn is when a turn was last seen under way, and isPrompted is true from its prompt on.
	inTurn     time.Time
	isPrompted bool
}

const (
	// keyEffect is how long a program may go on showing its input box once it has been asked to exit.
	keyEffect = 400 * time.Millisecond
	// slowExit is how long a shutdown may take, and slowestExit how long with the user's own hooks.
	slowExit, slowestExit = 15 * time.Second, 90 * time.Second
)

func (k *keyTrail) pressed(now time.Time) { k.last, k.isFresh = now, true }

// sawRecords takes in what the program has logged.
func (k *keyTrail) sawRecords(events []program.Event, inTurn bool, now time.Time) {
	for _, e := range events {
		if e.Kind == program.Prompted {
			k.isPrompted, k.isFresh = true, k.isFresh && e.Automatic
		}
	}
	// A key before the prompt is the one that submitted it.
	k.isPrompted = k.isPrompted && inTurn
	if inTurn {
		k.inTurn, k.isQueued = now, k.isQueued || k.isFresh && k.isPrompted
	}
}

// isInDoubt reports whether sawGoingOn has anything to settle.
func (k *keyTrail) isInDoubt() bool { return k.isFresh || k.isQueued }

// sawGoingOn is for a program that showed its input box or a dialog at a time, and had nothing left to do.
func (k *keyTrail) sawGoingOn(at time.Time) {
	k.isFresh = k.isFresh && at.Sub(k.last) < keyEffect
	k.isQueued = k.isQueued && at.Sub(k.inTurn) < keyEffect
}

// atExit sums the trail up. outcome is that of the last turn: one that was cut short never reached
// what was queued for its end. A terminal that isBlind does not tell of keys, so any may have come.
func (k *keyTrail) atExit(outcome api.TurnOutcome, isBlind bool, now time.Time) program.Keys {
	switch isQueued := k.isQueued && now.Sub(k.inTurn) < slowExit; {
	case (isQueued || isBlind) && outcome != api.TurnInterrupted:
		return program.QueuedKey
	case now.Sub(k.last) >= slowestExit:
		return program.NoKey
	case k.isFresh && now.Sub(k.last) < slowExit:
		return program.FreshKey
	}
	return program.SpentKey
}
