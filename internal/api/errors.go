package api

import (
	"errors"
	"fmt"
	"slices"

	"ca/internal/advice"
)

// Code is a process exit code.
type Code int

// The exit codes. An error that has none is ExitFailed.
const (
	ExitFailed  Code = 1
	ExitUsage   Code = 2 // bad usage or config
	ExitBusy    Code = 3 // faults remain, or an agent is busy and was left
	ExitHeld    Code = 4 // the session is open elsewhere
	ExitTimeout Code = 5
)

// byGravity orders the codes, mildest first. A script retries on ExitBusy, so
// that must not stand for a run in which something else went wrong as well.
var byGravity = []Code{0, ExitBusy, ExitTimeout, ExitHeld, ExitUsage, ExitFailed}

type coded struct {
	error
	code Code
}

func (c coded) Unwrap() error { return c.error }

// WithCode attaches a code to err, in place of any that it has.
func WithCode(code Code, err error) error {
	if err == nil {
		return nil
	}
	return coded{err, code}
}

// Errorf formats an error that has a code.
func Errorf(code Code, format string, args ...any) error {
	return coded{advice.Errorf(format, args...), code}
}

// CodeOf returns err's code, the gravest if it joins several, and 0 for nil.
func CodeOf(err error) Code {
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself.
	case nil:
		return 0
	case coded:
		return err.code
	case *BusyError:
		return ExitBusy
	case interface{ Unwrap() error }:
		return max(CodeOf(err.Unwrap()), ExitFailed)
	case interface{ Unwrap() []error }:
		gravest := 0
		for _, part := range err.Unwrap() {
			gravest = max(gravest, slices.Index(byGravity, CodeOf(part)))
		}
		return byGravity[gravest]
	}
	return ExitFailed
}

// ErrRenamed is in the error for a name that an agent has given up.
var ErrRenamed = errors.New("it was renamed")

// BusyError is an agent that was left running, since ending it would cost work.
type BusyError struct {
	Agent string
	// Verb is what was not done, as a question would begin: "Stop".
	Verb     string
	Blockers Blockers
	// BySelf is true if the agent itself runs the command, so that waiting cannot help.
	BySelf bool
}

func (e *BusyError) Error() string {
	if e.BySelf {
		return fmt.Sprintf("%s was left running, since it is busy for as long as it runs this command; "+
			"run it from outside, or add --force", e.Agent)
	}
	return fmt.Sprintf("%s was left running: %s; try again later, or add --force", e.Agent, e.Blockers)
}

// Question asks whether to go ahead.
func (e *BusyError) Question() string {
	return fmt.Sprintf("%s is busy: %s. %s it anyway?", e.Agent, e.Blockers, e.Verb)
}
