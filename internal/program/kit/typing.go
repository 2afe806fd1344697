package kit

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"ca/internal/program"
)

// Commands are a program's slash commands that ca must wait for.
type Commands struct {
	// Switch bring another session on screen, and End may end the process.
	Switch, End []string
	// Ungranting are known to give the agent no permission. Any other may.
	Ungranting []string
}

// Compose returns the input for a slash command, or for a prompt as asPrompt protects it.
func (c Commands) Compose(text string, command bool, asPrompt func(string) string) (program.Input, error) {
	in, plain := program.Input{Submit: "Enter", Erase: []string{"C-u", "BSpace"}}, Printable(text)
	switch {
	case plain == "":
		return in, errors.New("there is no text to send; give it as an argument, or on standard input with -")
	case !command:
		in.Head = asPrompt(plain)
		return in, nil
	case !strings.HasPrefix(plain, "/") || strings.Contains(plain, "\n"):
		return in, errors.New("--command takes one line that starts with /, such as /compact")
	}
	// The space closes the picker, which would take Enter for itself.
	in.Head = plain + " "
	name := strings.ToLower(strings.Fields(plain)[0])
	in.Switches, in.Ends = slices.Contains(c.Switch, name), slices.Contains(c.End, name)
	in.Grants = !slices.Contains(c.Ungranting, name) && !slices.Contains(c.Ungranting, strings.ToLower(plain))
	return in, nil
}

// StartsPlainly is false of a text whose first character may mean something to a program.
func StartsPlainly(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.In(first, unicode.Letter, unicode.Digit, unicode.So) || strings.ContainsRune("\"'([{`*-", first)
}
