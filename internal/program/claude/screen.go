package claude

import (
	"cmp"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Claude draws, from the top: the conversation, a row of notices, the input box between two
// rules, the user's status line and a footer. It parks its hidden cursor in the box. Whether
// it is at work is in its entry, so nothing is taken from the rows that a user can fill.

// besideDraft is the hint of a dialog that is drawn above a box that holds a draft. Keys
// then go to the draft.
const besideDraft = "Send or clear your message"

// ParseScreen implements program.Driver.
func (Driver) ParseScreen(c program.Capture) program.Screen {
	lines := kit.Lines(c.Text)
	top, bottom, isBox := kit.BoxAround(lines, c.CursorY)
	// The first line of a tall draft is scrolled away.
	if !isBox || !kit.StartsWith(lines[top+1], "❯", "!") && !strings.Contains(lines[top], "↑") {
		return program.Screen{Dialog: readDialog(lines).kind}
	}
	s := program.Screen{Box: true, Draft: kit.HasText(c, top, bottom)}
	notices := lines[max(top-3, 0):top]
	if slices.ContainsFunc(notices, func(l string) bool { return strings.HasPrefix(l, " "+besideDraft) }) {
		return program.Screen{Dialog: cmp.Or(readDialog(lines[:top]).kind, api.DialogOther), Draft: true}
	}
	s.Stashed = top > 0 && strings.HasSuffix(lines[top-1], "stashed")
	s.Pending = slices.ContainsFunc(lines[:top], func(l string) bool { return strings.HasPrefix(l, "  ⎿  Queued") })
	if strings.HasPrefix(lines[top+1], "!") {
		s.Mode = program.ShellMode
	}
	return s
}

// drawn is a dialog on screen.
type drawn struct {
	kind api.DialogKind
	// text is what comes before its menu, and isWhole is false if its top is off screen.
	text    string
	isWhole bool
	menu    kit.Menu
	hints   string
}

// readDialog returns the zero value unless the lines end with a dialog's key hints.
func readDialog(lines []string) (d drawn) {
	end := len(lines)
	for end > 0 && !kit.ContainsAny(strings.ToLower(lines[end-1]), "esc to ", "enter to ", "ctrl+g to ", "to navigate", strings.ToLower(besideDraft)) {
		// A rule with the session's title, and notices, may follow.
		if end--; len(lines)-end > 3 {
			return d
		}
	}
	// The hints may take several lines, and come after a blank one.
	hintsEnd := end
	for end > 0 && lines[end-1] != "" {
		end--
	}
	if end == 0 {
		return d
	}
	d.kind, d.hints = api.DialogOther, strings.Join(lines[end:hintsEnd], " ")
	start := end - 1
	for start >= 0 && !kit.IsRule(lines[start]) && !strings.HasPrefix(lines[start], "▔▔▔") {
		start--
	}
	body := lines[start+1 : end]
	menu, hasMenu := kit.ReadPlainMenu(body)
	if numbered, ok := kit.ReadMenu(body); ok && (numbered.Selected > 0 || !hasMenu) {
		menu, hasMenu = numbered, true
	}
	if !hasMenu {
		d.text = kit.Paragraphs(body)
		return d
	}
	d.menu, d.text, d.isWhole = menu, kit.Paragraphs(body[:menu.First]), start >= 0
	// In plan mode, the plan's path comes before a question.
	if at := strings.Index(d.text, "\nAsk ·"); at >= 0 && strings.HasPrefix(d.text, "Planning:") {
		d.text = d.text[at+1:]
	}
	d.kind = kindOf(d.text)
	return d
}

// kindOf goes by a dialog's own first and last lines, since those between may quote anything.
func kindOf(text string) api.DialogKind {
	first, _, _ := strings.Cut(text, "\n")
	words := strings.Join(strings.Fields(text), " ")
	switch {
	case strings.HasPrefix(first, "Trust this folder"):
		return api.DialogTrust
	case strings.HasPrefix(first, "Ask ·"), strings.HasSuffix(words, "submit your answers?"):
		return api.DialogQuestion
	case kit.StartsWith(first, "Exit plan mode", "Ready to code"), strings.HasSuffix(words, "Would you like to proceed?"):
		return api.DialogPlan
	case strings.Contains(words[max(len(words)-300, 0):], "Do you want to ") && strings.HasSuffix(words, "?") && !strings.Contains(words, "this API key"):
		return api.DialogApproval
	}
	return api.DialogOther
}
