package codex

import (
	"ca/internal/program"
	"ca/internal/program/kit"
)

var commands = kit.Commands{
	Switch:     []string{"/new", "/clear", "/resume", "/fork", "/cd", "/exit", "/quit"},
	End:        []string{"/exit", "/quit", "/logout", "/archive", "/delete"},
	Ungranting: []string{"/new", "/clear", "/fork", "/exit", "/quit", "/compact", "/rename", "/status", "/plan", "/review", "/diff"},
}

// Compose implements program.Typist.
func (Driver) Compose(text string, command bool) (program.Input, error) {
	in, err := commands.Compose(text, command, asPrompt)
	in.SubmitOnce = true
	return in, err
}

// asPrompt returns what to paste so that Codex takes text as a prompt. A space before it
// keeps a ! or a / from being a command, and one after it keeps a final @file or $skill from
// opening a picker that takes Enter.
func asPrompt(text string) string {
	if !kit.StartsPlainly(text) {
		text = " " + text
	}
	return text + " "
}

// MakeRoom implements program.Typist. Codex cannot put a draft aside, so a send waits.
func (Driver) MakeRoom(program.Screen) (program.Step, bool) { return program.Step{}, false }

// InterruptKey implements program.Typist. One Ctrl+C on an empty box would end Codex.
func (Driver) InterruptKey(s program.Screen) (string, bool) {
	return "Escape", s.Dialog != "" || s.Busy != program.NotBusy
}
