package copilot

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"ca/internal/files"
)

// Keys, as tmux names them.
const (
	KeySubmit = "Enter"
	// KeyStash puts a draft aside until the next prompt has been sent. On an
	// empty box it brings an earlier one back.
	KeyStash = "C-s"
)

// switchCommands bring another session on screen, or another process.
var switchCommands = []string{"/new", "/clear", "/reset", "/resume", "/restart", "/exit", "/quit"}

// Switches reports whether a slash command replaces what is on screen. That
// happens some time after it has left the input box.
func Switches(command string) bool {
	name, _, _ := strings.Cut(command, " ")
	return slices.Contains(switchCommands, strings.ToLower(name))
}

const zeroWidthSpace = "\u200b"

// Printable makes control characters visible, so that none can end a paste or
// act as a key. Newlines and tabs stay.
func Printable(text string) string {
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

// AsPrompt returns what to paste so that Copilot takes text as a prompt. Left
// alone, a leading ! runs a shell command, a leading / a slash command, the
// word exit ends Copilot, and a trailing @file opens a picker that eats Enter.
func AsPrompt(text string) string {
	text = Printable(text)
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

// SplitPaste returns a head to paste and see in the box, and a rest to paste
// together with Enter, which keeps a large prompt in the conversation.
func SplitPaste(text string) (head, rest string) {
	if len(text) <= largePaste || len(text) > largestPaste {
		return text, ""
	}
	// The head ends after its first visible character.
	i := strings.IndexFunc(text, func(r rune) bool { return string(r) != zeroWidthSpace })
	_, size := utf8.DecodeRuneInString(text[i:])
	return text[:i+size], text[i+size:]
}

var pastedFile = lazyRegexp(`<pasted_content file="([^"]+)"[^>]*>`)

// SamePrompt reports whether a logged prompt is the text that was pasted.
// Copilot changes white space, and may log only the name of a file.
func SamePrompt(logged, pasted string) bool {
	squeeze := func(text string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(text, zeroWidthSpace, "")), "")
	}
	want := squeeze(pasted)
	return strings.Contains(squeeze(logged), want) || strings.Contains(squeeze(expandPastes(pastedFile(), logged)), want)
}

func expandPastes(reference *regexp.Regexp, logged string) string {
	return reference.ReplaceAllStringFunc(logged, func(tag string) string {
		data, _ := files.Read(reference.FindStringSubmatch(tag)[1], maxCheckedLine)
		return string(data)
	})
}
