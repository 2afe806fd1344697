// Package api is what the commands and the dashboard know of a fleet: the
// verbs that they call, the plain values that those take and return, and the errors.
// The JSON forms are ca's contract, and only ever gain fields.
package api

import (
	"context"
	"encoding/json"
	"os/exec"

	"ca/internal/journal"
	"ca/internal/recipe"
)

// Here is the machine that ca runs on. The supervisor implements it, and documents each method.
type Here interface {
	Handlers() Handlers
	Bounds() *Bounds
	Attach(ctx context.Context, up Outcome) (*exec.Cmd, error)
	Executable() string
	TmuxSocket() string
}

// User is whoever gave the command.
type User struct {
	// Say shows progress or a warning. It may be called from any goroutine.
	Say func(message string)
	// Ask puts a yes-or-no question. It is nil when there is no terminal.
	Ask func(question string) bool
	// Confirm, if set, is asked in place of Ask whether to end a busy agent. It
	// is for an interface that has the terminal to itself.
	Confirm func(question string) bool
	// Bounds, if set, returns those of whoever gave the command on another machine.
	Bounds func() *Bounds
}

// Bounds hold a command to the permission of the agent that runs it.
type Bounds struct {
	Agent string       `json:"agent"`
	Reach recipe.Reach `json:"reach"`
}

// Entry is one line of the journal.
type Entry = journal.Entry

// OrNull is text that JSON gives as null when it is empty.
type OrNull string

// MarshalJSON implements json.Marshaler.
func (t OrNull) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}
