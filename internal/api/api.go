// Package api is what the commands and the dashboard know of a fleet: the
// interface that they call, the plain values that it returns, and its errors.
// The JSON forms are ca's contract, and only ever gain fields.
package api

import (
	"context"
	"encoding/json"
	"os/exec"
	"time"

	"ca/internal/journal"
	"ca/internal/recipe"
)

// Fleet is the agents of one machine. The supervisor implements it, and
// documents each method.
type Fleet interface {
	Known(wanted ...string) ([]string, error)
	List(context.Context, ListOptions) (Listing, error)
	Status(ctx context.Context, name string) (Status, error)
	Preview(ctx context.Context, pane string) (string, error)
	Sessions(name string) ([]Session, error)
	SessionsStarting(prefix string) []Session
	Who(ctx context.Context, prefix string) (Use, error)
	Pinned(name string) (Pin, error)
	Events(ctx context.Context, agents []string, since time.Time, follow bool, visit func(Entry))
	Wait(ctx context.Context, agents []string, targets string, anyOne bool) ([]Outcome, error)
	Running(context.Context) ([]string, error)
	Log(ctx context.Context, name string, how Log, visit func(Said) error) error
	Search(ctx context.Context, agents []string, what Search, visit func(Said) error) error
	MarkRead(name, result string) error
	Request(ctx context.Context, name string) (*Request, error)

	Up(ctx context.Context, agents []string, opts Launch, done func(Outcome)) ([]Outcome, error)
	Attach(ctx context.Context, up Outcome) (*exec.Cmd, error)
	Stop(ctx context.Context, agents []string, force bool) []Outcome
	Sleep(ctx context.Context, agents []string, force bool) []Outcome
	Restart(ctx context.Context, name string, flags []string, force bool) Outcome
	RestartInTurn(ctx context.Context, agents []string, how Roll) ([]Outcome, error)
	Renew(ctx context.Context, name string, how Renewal) Outcome
	Pin(ctx context.Context, name, prefix string) error
	Unlist(ctx context.Context, name string) (Forgotten, error)
	Rename(ctx context.Context, from, to string, force bool) Outcome
	Fork(ctx context.Context, from, to string, how Fork) Outcome
	Move(ctx context.Context, name, dir string, force bool) Outcome
	Send(ctx context.Context, name string, m Message) (Sent, error)
	Answer(ctx context.Context, name string, answer Answer) (Answered, error)
	Interrupt(ctx context.Context, agents []string) []Outcome

	Examine(context.Context, Examination) (Report, error)
	Repair(ctx context.Context, name string, dryRun bool) (Repaired, error)
	Assess(ctx context.Context, agents []string) ([]Draining, error)
	Drain(ctx context.Context, agents []string, how Drain) ([]Draining, error)
	CheckDrained(ctx context.Context, agents []string, force bool) (Remains, error)
	Migrate(ctx context.Context, from, to string, dryRun bool) (Migrated, error)
	BringBack(ctx context.Context, agents []string, how Resumption, done func(Outcome)) []Outcome

	// Executable and TmuxSocket are what a service needs to reach the fleet.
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
