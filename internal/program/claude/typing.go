package claude

import (
	"cmp"
	"slices"
	"strings"

	"ca/internal/program"
	"ca/internal/program/kit"
)

var commands = kit.Commands{
	Switch: []string{"/clear", "/new", "/reset", "/resume", "/continue", "/branch", "/exit", "/quit"},
	End:    []string{"/exit", "/quit", "/tui", "/background"},
	// /plan is not among these, since plan mode asks nothing if bypass is on offer.
	Ungranting: []string{
		"/clear", "/new", "/reset", "/branch", "/exit", "/quit", "/compact", "/model", "/effort", "/rename", "/context", "/usage", "/cost", "/status",
		"/help", "/review", "/diff",
	},
}

// Compose implements program.Typist. A bare Enter approves, so it is pressed only once.
func (Driver) Compose(text string, command bool) (program.Input, error) {
	in, err := commands.Compose(text, command, asPrompt)
	in.Pieces, in.SubmitOnce = pieces(in.Head), true
	return in, err
}

// leavingWords end Claude when one is the whole prompt.
var leavingWords = []string{"exit", "quit", ":q", ":q!", ":wq", ":wq!"}

// asPrompt returns what to paste so that Claude takes text as a prompt. A space keeps a !
// from running a command. It does not protect a slash, and an invisible mark is removed, so
// that gets a visible one. A space at the end keeps a \ or an @file from taking Enter.
func asPrompt(text string) string {
	text = cmp.Or(strings.TrimLeft(text, program.ZeroWidthSpace+" \n\t"), "·")
	switch {
	case strings.HasPrefix(text, "/") || slices.Contains(leavingWords, strings.ToLower(text)):
		text = "> " + text
	case !kit.StartsPlainly(text):
		text = " " + text
	}
	return text + " "
}

// Claude marks a paste of over 800 characters or 3 lines as pasted, and tells the model to
// be wary of it. Smaller ones count as typed. Each takes a few milliseconds, so a text that
// would need more than mostPieces goes as one.
const pieceBytes, pieceBreaks, mostPieces = 700, 2, 400

func pieces(text string) (all []string) {
	start, breaks := 0, 0
	for i, r := range text {
		if i-start >= pieceBytes || breaks == pieceBreaks {
			all, start, breaks = append(all, text[start:i]), i, 0
		}
		if r == '\n' {
			breaks++
		}
	}
	if len(all) == 0 || len(all) >= mostPieces {
		return nil
	}
	return append(all, text[start:])
}

// MakeRoom implements program.Typist. The draft comes back after the next prompt, or at
// Ctrl+S on an empty box.
func (Driver) MakeRoom(s program.Screen) (program.Step, bool) {
	if !s.Draft {
		return program.Step{}, false
	}
	return program.Step{Key: "C-s", Undo: "C-s"}, true
}

// InterruptKey implements program.Typist.
func (Driver) InterruptKey(s program.Screen) (string, bool) { return "Escape", s.Recognised() }
