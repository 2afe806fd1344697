// Package advice is the commands that ca tells its user to run. They are data, so that each can be
// given for the right machine, and be run by a script or a test.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"ca/internal/names"
	"ca/internal/render"
)

// Command is a command line, from the word "ca" on.
type Command []string

// CA returns the command that runs ca with the arguments.
func CA(args ...string) Command { return append(Command{"ca"}, args...) }

// Attach returns the shortest command that shows an agent.
func Attach(agent string) Command {
	if names.IsTaken(agent) {
		return CA("attach", agent)
	}
	return CA(agent)
}

// String gives the command as a message has it: ready for a shell, and in backquotes.
func (c Command) String() string { return "`" + render.Shell(c...) + "`" }

// On returns the command as it is run for another machine.
func (c Command) On(machine string) Command {
	if len(c) == 0 {
		return c
	}
	return slices.Concat(CA("--machine", machine), c[1:])
}

// TextOn is On for all the commands in a message.
func TextOn(machine, text string) string {
	return strings.ReplaceAll(text, "`ca ", "`ca --machine "+machine+" ")
}

// In returns the commands among a message's arguments.
func In(args ...any) (commands []Command) {
	for _, arg := range args {
		if command, isCommand := arg.(Command); isCommand {
			commands = append(commands, command)
		}
	}
	return commands
}

type advised struct {
	error
	commands []Command
}

func (a advised) Unwrap() error { return a.error }

// Errorf is fmt.Errorf, and keeps the commands among the arguments.
func Errorf(format string, args ...any) error {
	return With(fmt.Errorf(format, args...), In(args...)...)
}

// With adds commands to an error whose text already gives them.
func With(err error, commands ...Command) error {
	if len(commands) == 0 {
		return err
	}
	return advised{err, commands}
}

// Of returns the commands that an error advises, and never nil.
func Of(err error) []Command {
	all := []Command{}
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself.
	case advised:
		return append(Of(err.error), err.commands...)
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			all = append(all, Of(part)...)
		}
	case interface{ Unwrap() error }:
		return Of(err.Unwrap())
	}
	return all
}
