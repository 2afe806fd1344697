package host

import (
	"ca/internal/api"
	"ca/internal/program"
)

// turnTracker finds the end of each turn exactly once. Only a logged prompt, reply or error opens a
// turn: a program also looks busy before it has logged the prompt, and for a command such as /compact.
type turnTracker struct {
	// isOpen is true while there is a turn whose end has not been reported.
	isOpen bool
	// heard is what its events have told of that turn.
	heard program.Turn
}

// hear takes in an event. A prompt may show that the turn before has ended between two looks, and
// that turn is then returned. While there is work in the background, the two count as one.
func (t *turnTracker) hear(e program.Event, hasBackground bool) (before program.Turn, hasEnded bool) {
	switch {
	case e.Kind == program.Prompted:
		if e.FromRest && !hasBackground {
			before, hasEnded = t.end(e.Before)
		}
		*t = turnTracker{isOpen: true}
	case e.Kind == program.Replied:
		t.isOpen, t.heard.Reply.Text = true, e.Text
	case e.Error != "":
		t.isOpen, t.heard.Error = true, e.Error
	}
	return before, hasEnded
}

// end closes the open turn, if there is one.
func (t *turnTracker) end(outcome api.TurnOutcome) (turn program.Turn, wasOpen bool) {
	turn, wasOpen = t.heard, t.isOpen
	turn.Outcome = outcome
	if outcome != api.TurnError {
		turn.Error = ""
	}
	*t = turnTracker{}
	return turn, wasOpen
}
