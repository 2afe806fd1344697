package copilot

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"ca/internal/files"
	"ca/internal/program"
)

// switchCommands bring another session on screen, or another process.
var switchCommands = []string{"/new", "/clear", "/reset", "/resume", "/fork", "/restart", "/exit", "/quit"}

// endCommands may end the process.
var endCommands = []string{"/restart", "/exit", "/quit", "/update"}

// Compose implements program.Typist.
func (Program) Compose(text string, command bool) (program.Input, error) {
	in := program.Input{Submit: "Enter", Erase: []string{"C-u", "BSpace"}, NeedsFocus: true}
	plain := printable(text)
	switch {
	case plain == "":
		return in, errors.New("there is no text to send; give it as an argument, or on standard input with -")
	case !command:
		in.Head, in.Rest = splitPaste(asPrompt(plain))
		return in, nil
	case !strings.HasPrefix(plain, "/") || strings.Contains(plain, "\n"):
		return in, errors.New("--command takes one line that starts with /, such as /compact")
	}
	// The space closes the picker, which would take Enter for itself.
	in.Head = plain + " "
	name := strings.ToLower(strings.Fields(plain)[0])
	in.Switches, in.Ends = slices.Contains(switchCommands, name), slices.Contains(endCommands, name)
	return in, nil
}

// MakeRoom implements program.Typist.
func (Program) MakeRoom(s program.Screen) (program.Step, bool) {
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
func (Program) InterruptKey(s program.Screen) (string, bool) {
	if s.Dialog != "" {
		return "Escape", true
	}
	// At rest Ctrl+C is half of an exit.
	return "C-c", s.Box && s.Busy != program.NotBusy
}

const zeroWidthSpace = "\u200b"

// printable makes control characters visible, so that none can end a paste or
// act as a key. Newlines and tabs stay.
func printable(text string) string {
	const controlPictures = 0x2400
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.TrimPrefix(text, "\ufeff")))
}

// asPrompt returns what to paste so that Copilot takes text as a prompt. Left
// alone, a leading ! runs a shell command, a leading / a slash command, the
// word exit ends Copilot, and a trailing @file opens a picker that eats Enter.
func asPrompt(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	// Any other opening mark may mean something to some version.
	plain := unicode.IsLetter(first) || unicode.IsDigit(first) || strings.ContainsRune("\"'([{`*-", first)
	if !plain || strings.EqualFold(text, "exit") || strings.EqualFold(text, "quit") {
		text = zeroWidthSpace + text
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
	i := strings.IndexFunc(text, func(r rune) bool { return string(r) != zeroWidthSpace })
	_, size := utf8.DecodeRuneInString(text[i:])
	return text[:i+size], text[i+size:]
}

var pastedFile = lazyRegexp(`<pasted_content file="([^"]+)"[^>]*>`)

// Recorded implements program.Typist. Copilot changes white space, and may log
// only the name of a file that holds the text.
func (Program) Recorded(in program.Input, logged string) bool {
	want := squeeze(in.Head + in.Rest)
	return strings.Contains(squeeze(logged), want) || strings.Contains(squeeze(expandPastes(pastedFile(), logged)), want)
}

func expandPastes(reference *regexp.Regexp, logged string) string {
	return reference.ReplaceAllStringFunc(logged, func(tag string) string {
		data, _ := files.Read(reference.FindStringSubmatch(tag)[1], maxCheckedLine)
		return string(data)
	})
}
