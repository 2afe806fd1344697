package policy

import "ca/internal/program"

// Pin is an agent's pin, with what decides whether it may move.
type Pin struct {
	// Session is "" if there is no pin.
	Session string
	// Rank is that of the evidence that set it. A person's choice has the highest.
	Rank program.Rank
	// Hosted is true if ca chose the session that the process started on.
	Hosted bool
	// Unearned is true if the session on screen has not come to be yet: its start
	// has not come up, or only a command line names it and it has no folder.
	Unearned bool
}

// PinDecision is what the session on screen means for the pin.
type PinDecision int

// The decisions.
const (
	// Stay is for a pin that is right, and for when nothing better is known.
	Stay PinDecision = iota
	Move
	// TooWeak is evidence of another session that is weaker than the pin's.
	TooWeak
	// NotPrompted is another session that a command line opened and nobody has
	// used. A tmux plugin may have retyped that line from weeks ago.
	NotPrompted
)

// Decide says whether the pin follows the session on screen.
func (p Pin) Decide(shown program.Shown) PinDecision {
	switch {
	case shown.Session == "" || shown.Session == p.Session || shown.Missing || p.Unearned:
		return Stay
	case p.Session == "", p.Hosted && shown.Untouched:
		return Move
	// A lock proves a session that the command line names too. Only a switch could make it wrong.
	case shown.Untouched && shown.Rank >= program.ByLock:
		return NotPrompted
	// What is remembered is the program's own word too, only older.
	case shown.Rank < min(p.Rank, program.ByMemory):
		return TooWeak
	case shown.Untouched:
		return NotPrompted
	}
	return Move
}

// Unclear reports whether the session on screen is anyone's guess.
func (p Pin) Unclear(shown program.Shown) bool {
	return shown.Session == "" || p.Decide(shown) == TooWeak
}
