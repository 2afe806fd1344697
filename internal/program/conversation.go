package program

import (
	"context"
	"time"

	"ca/internal/api"
)

// Conversations reads what was said in sessions, in constant memory.
type Conversations interface {
	// LastTurn reads the end of a session. The texts are whole only if asked for,
	// since they may be megabytes.
	LastTurn(id string, whole bool) Turn
	// Transcript returns a reader of a span. Finding its start costs no more than
	// reading it.
	Transcript(id string, span api.Span) Transcript
	// Search visits what matches in the sessions, in order, and uses every core.
	Search(ctx context.Context, ids []string, q *Query, visit func(api.Said) error) error
}

// Turn is how a session's last turn stands. It is the zero value if there was none.
type Turn struct {
	// Outcome is the turn's if nothing more comes of it. ID and Time are those of
	// the record that says so.
	Outcome api.TurnOutcome
	ID      string
	Time    time.Time
	// Error is what ended it, if one did.
	Error string
	// Reply is the latest one, which may be an earlier turn's.
	Reply api.Said
}

// Transcript reads one session as it grows.
type Transcript interface {
	// Read visits what it has not visited before, until visit fails.
	Read(visit func(api.Said) error) error
}
