package core

import (
	"fmt"

	"ca/internal/api"
)

// User is whoever gave the command. There may be nobody to tell or ask.
type User struct{ given api.User }

// Say shows progress or a warning.
func (u User) Say(format string, args ...any) {
	if u.given.Say != nil {
		u.given.Say(fmt.Sprintf(format, args...))
	}
}

// Warn shows an error that does not stop the command, if there is one.
func (u User) Warn(err error) {
	if err != nil {
		u.Say("%v", err)
	}
}

// HasTerminal reports whether the user is at a terminal of this machine.
func (u User) HasTerminal() bool { return u.given.Ask != nil }

// Confirm puts a yes-or-no question. With nobody to ask, the answer is no.
func (u User) Confirm(question string) bool {
	if u.given.Confirm != nil {
		return u.given.Confirm(question)
	}
	return u.HasTerminal() && u.given.Ask(question)
}
