// Package fault gives errors the exit codes of ca's contract.
package fault

import (
	"errors"
	"fmt"
)

// Code is a process exit code.
type Code int

// The exit codes. Any error without one is Failed.
const (
	Failed  Code = 1
	Usage   Code = 2 // bad usage or config
	Busy    Code = 3 // faults remain, or an agent is busy and was left
	Held    Code = 4 // the session is open elsewhere
	Timeout Code = 5
)

type coded struct {
	error
	code Code
}

func (c coded) Unwrap() error { return c.error }

// With attaches a code to err.
func With(code Code, err error) error {
	if err == nil {
		return nil
	}
	return coded{err, code}
}

// New formats an error that has a code.
func New(code Code, format string, args ...any) error {
	return coded{fmt.Errorf(format, args...), code}
}

// CodeOf returns the first code in err's tree, and 0 for nil.
func CodeOf(err error) Code {
	var c coded
	switch {
	case err == nil:
		return 0
	case errors.As(err, &c):
		return c.code
	}
	return Failed
}
