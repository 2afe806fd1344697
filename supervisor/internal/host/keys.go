package host

import (
	"time"

	"ca/internal/program"
)

// keyTrail tells a person's exit from a signal's. A program shuts down alike for
// both, but only a person has to press keys first.
type keyTrail struct {
	// last is when the program last read its terminal.
	last time.Time
	// unexplained is true if that was after the latest prompt.
	unexplained bool
	// inTurn is when a turn was last seen under way, and cut is true if the
	// latest turn ended badly.
	inTurn time.Time
	cut    bool
}

const (
	// slowExit is how long a shutdown may take after the key that asked for it.
	slowExit = 15 * time.Second
	// quickExit is a gap so short that the key and the exit belong together. It
	// also covers an /exit that was typed during a turn, and ran at its end.
	quickExit = 3 * time.Second
)

func (k *keyTrail) pressed(now time.Time) { k.last, k.unexplained = now, true }

func (k *keyTrail) saw(events []program.Event, inTurn bool, now time.Time) {
	for _, e := range events {
		k.cut = e.Kind == program.Failed
		if e.Kind == program.Prompted && !e.Automatic {
			k.unexplained = false
		}
	}
	if inTurn {
		k.inTurn = now
	}
}

// explainExit reports whether an orderly exit was the user's doing. Where the
// terminal does not tell of keys, it was, unless it cut a turn short.
func (k *keyTrail) explainExit(terminalTells bool, now time.Time) bool {
	switch sinceKey := now.Sub(k.last); {
	case k.unexplained && sinceKey < slowExit:
		return true
	case k.cut:
		return false
	case k.unexplained && now.Sub(k.inTurn) < quickExit:
		return true
	default:
		return !terminalTells || sinceKey < quickExit
	}
}
