package copilot

import (
	"strings"
	"unicode/utf8"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
)

var commands = kit.Commands{
	Switch: []string{"/new", "/clear", "/reset", "/resume", "/fork", "/restart", "/exit", "/quit"},
	End:    []string{"/restart", "/exit", "/quit", "/update"},
	Ungranting: []string{
		"/new", "/clear", "/reset", "/fork", "/restart", "/exit", "/quit", "/compact", "/model", "/rename", "/context", "/usage", "/help", "/plan",
		"/review", "/diff", "/allow-all off", "/permissions manual", "/reset-allowed-tools",
	},
}

// Compose implements program.Typist.
func (Driver) Compose(text string, command bool) (program.Input, error) {
	in, err := commands.Compose(text, command, asPrompt)
	in.NeedsFocus, in.Expand = true, expandPastes
	if !command {
		in.Head, in.Rest = splitPaste(in.Head)
		// Copilot holds a paste back for 200 ms, in case there is more, unless a key follows.
		in.Nudges = []string{"F12"}
	}
	return in, err
}

// MakeRoom implements program.Typist.
func (Driver) MakeRoom(s program.Screen) (program.Step, bool) {
	switch {
	case s.Mode == program.SearchMode:
		// Esc would put the match in the draft's place.
		return program.Step{Key: "C-g"}, true
	case s.Mode == program.NormalMode:
		// Unlike i, this leaves the cursor where it was once Esc has undone it.
		return program.Step{Key: "a", Undo: "Escape"}, true
	case s.Draft:
		// The draft comes back after the next prompt, or at Ctrl+S on an empty box.
		return program.Step{Key: "C-s", Undo: "C-s"}, true
	}
	return program.Step{}, false
}

// InterruptKey implements program.Typist. Esc would have to come twice within a
// moment, and means something else for each thing that runs in the background.
func (Driver) InterruptKey(s program.Screen) (string, bool) {
	if s.Dialog != "" {
		return "Escape", true
	}
	// At rest Ctrl+C is half of an exit.
	return "C-c", s.Box && s.Busy != program.NotBusy
}

// asPrompt returns what to paste so that Copilot takes text as a prompt. Left
// alone, a leading ! runs a shell command, a leading / a slash command, the
// word exit ends Copilot, and a trailing @file opens a picker that eats Enter.
func asPrompt(text string) string {
	if !kit.StartsPlainly(text) || strings.EqualFold(text, "exit") || strings.EqualFold(text, "quit") {
		text = program.ZeroWidthSpace + text
	}
	return text + " "
}

// Copilot moves a large paste to a file once it has sat in the box for a
// moment, and the model then has to go and read it.
const (
	largePaste   = 16 << 10
	largestPaste = 100 << 10
)

// splitPaste returns a head to paste and see in the box, and a rest to paste
// together with Enter, which keeps a large prompt in the conversation.
func splitPaste(text string) (head, rest string) {
	if len(text) <= largePaste || len(text) > largestPaste {
		return text, ""
	}
	// The head ends after its first visible character.
	i := strings.IndexFunc(text, func(r rune) bool { return string(r) != program.ZeroWidthSpace })
	_, size := utf8.DecodeRuneInString(text[i:])
	return text[:i+size], text[i+size:]
}

var pastedFile = kit.LazyRegexp(`<pasted_content file="([^"]+)"[^>]*>`)

// expandPastes puts back the text of a long paste, for which Copilot logs only the name of a file.
func expandPastes(logged string) string {
	return pastedFile().ReplaceAllStringFunc(logged, func(tag string) string {
		data, _ := files.Read(pastedFile().FindStringSubmatch(tag)[1], maxCheckedLine)
		return string(data)
	})
}
