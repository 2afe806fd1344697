package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"ca/internal/fleet"
	"ca/internal/render"
	"ca/supervisor"
)

// println prints one line of results.
func (a *app) println(format string, args ...any) {
	fmt.Println(render.Line(fmt.Sprintf(format, args...)))
}

func printJSON[T any](value T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

// orNull turns a zero value into JSON's null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// show prints one outcome as it arrives. Failures are left for conclude.
func (a *app) show(o supervisor.Outcome) {
	if a.json || o.Err != nil {
		return
	}
	line := o.Name + ": " + o.Result
	if o.Session != "" {
		line += " on session " + o.Session
	}
	switch fleet.State(o.State) {
	case fleet.Waiting:
		line += fmt.Sprintf(", waiting at a dialog (%s)", o.Detail)
	case fleet.Unknown:
		line += ", but " + o.Detail
	case fleet.Idle:
		line += ", ready"
	case fleet.Working, fleet.Starting:
		line += ", " + o.State
	}
	a.println("%s", line)
}

// conclude prints the outcomes if JSON was asked for, and returns their errors.
func (a *app) conclude(outcomes ...supervisor.Outcome) error {
	var errs []error
	seen := map[string]bool{}
	for _, o := range outcomes {
		// A missing tmux fails every agent in the same words.
		if o.Err != nil && !seen[o.Err.Error()] {
			seen[o.Err.Error()], errs = true, append(errs, o.Err)
		}
	}
	if a.json {
		errs = append(errs, printJSON(append([]supervisor.Outcome{}, outcomes...)))
	}
	return errors.Join(errs...)
}

// showAll is show and conclude, for outcomes that arrive together.
func (a *app) showAll(outcomes ...supervisor.Outcome) error {
	for _, o := range outcomes {
		a.show(o)
	}
	return a.conclude(outcomes...)
}
