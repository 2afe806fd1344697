package claude

import (
	"cmp"
	"slices"
	"strings"
	"time"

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
		return program.Screen{Dialog: readDialog(lines).Kind}
	}
	s := program.Screen{Box: true, Draft: kit.HasText(c, top, bottom)}
	notices := kit.Last(lines[:top], 3)
	if slices.ContainsFunc(notices, func(l string) bool { return strings.HasPrefix(l, " "+besideDraft) }) {
		return program.Screen{Dialog: cmp.Or(readDialog(lines[:top]).Kind, api.DialogOther), Draft: true}
	}
	s.Stashed = top > 0 && strings.HasSuffix(lines[top-1], "stashed")
	s.Pending = slices.ContainsFunc(lines[:top], func(l string) bool { return strings.HasPrefix(l, "  ⎿  Queued") })
	if strings.HasPrefix(lines[top+1], "!") {
		s.Mode = program.ShellMode
	}
	return s
}

// isHints matches the last line of a dialog's key hints.
func isHints(l string) bool {
	return kit.ContainsAny(strings.ToLower(l), "esc to ", "enter to ", "ctrl+g to ", "to navigate", strings.ToLower(besideDraft))
}

// readDialog returns the zero value unless the lines end with a dialog's key hints.
func readDialog(lines []string) (d kit.Dialog) {
	// A rule with the session's title, and notices, may follow the hints.
	const mostAfterHints = 3
	hints := kit.LastIndex(lines, isHints)
	if len(lines)-(hints+1) > mostAfterHints {
		return d
	}
	// The hints may take several lines, and come after a blank one.
	end := 1 + kit.LastIndex(lines[:hints+1], func(l string) bool { return l == "" })
	if end == 0 {
		return d
	}
	top := kit.LastIndex(lines[:end], func(l string) bool { return kit.IsRule(l) || strings.HasPrefix(l, "▔▔▔") })
	body := lines[top+1 : end]
	menu, hasMenu := kit.ReadPlainMenu(body)
	if numbered, ok := kit.ReadMenu(body); ok && (numbered.Selected > 0 || !hasMenu) {
		menu, hasMenu = numbered, true
	}
	if !hasMenu {
		return kit.Dialog{Kind: api.DialogOther, Text: kit.Paragraphs(body)}
	}
	text := kit.Paragraphs(body[:menu.First])
	// In plan mode, the plan's path comes before a question.
	if at := strings.Index(text, "\nAsk ·"); at >= 0 && strings.HasPrefix(text, "Planning:") {
		text = text[at+1:]
	}
	return kit.Dialog{Kind: kindOf(text), Text: text, IsWhole: top >= 0, Menu: menu}
}

// kindOf goes by a dialog's own first and last lines, since those between may quote anything.
func kindOf(text string) api.DialogKind {
	first, _, _ := strings.Cut(text, "\n")
	words := kit.OneLine(text)
	asksToApprove := strings.Contains(words[max(len(words)-300, 0):], "Do you want to ") && strings.HasSuffix(words, "?")
	switch {
	case kit.StartsWith(first, "Trust this folder", "Trust this repository"):
		return api.DialogTrust
	case strings.HasPrefix(first, "Ask ·"), strings.HasSuffix(words, "submit your answers?"):
		return api.DialogQuestion
	case kit.StartsWith(first, "Exit plan mode", "Ready to code"), strings.HasSuffix(words, "Would you like to proceed?"):
		return api.DialogPlan
	case asksToApprove && !strings.Contains(words, "this API key"):
		return api.DialogApproval
	}
	return api.DialogOther
}

// Request implements program.Watcher. The words are the screen's.
func (w *watcher) Request(c program.Capture) (program.Request, bool) {
	screen := Driver("").ParseScreen(c)
	if screen.Dialog == "" {
		return program.Request{}, false
	}
	lines := kit.Lines(c.Text)
	if screen.Draft {
		top, _, _ := kit.BoxAround(lines, c.CursorY)
		lines = lines[:top]
	}
	d := readDialog(lines)
	if d.Kind == api.DialogOther && w.Entry.dialog() == api.DialogQuestion {
		d.Kind = api.DialogQuestion
	}
	d.Kind = cmp.Or(d.Kind, api.DialogOther)
	r := d.Request("Files here")
	if r.Kind == api.DialogQuestion {
		readQuestion(&r)
	}
	if screen.Draft {
		r.Cursor.Typed = "a draft"
	}
	hasOpenCall := w.sessions.Identify(&r, w.inner.ID, w.Log.Session)
	// The call is logged a moment after its dialog is drawn, and gives it its lasting id.
	isNew := w.Entry.Status != waiting || time.Since(time.UnixMilli(w.Entry.StatusAt)) < time.Second
	r.Unlogged = r.Record != "" && !hasOpenCall && isNew
	return r, true
}

// readQuestion completes a question, whose last choice is really a field for text.
func readQuestion(r *program.Request) {
	n := len(r.Choices)
	// Where several may be taken, each has a box to tick.
	if n == 0 || strings.HasPrefix(r.Choices[0], "[") {
		r.Answerable = false
		return
	}
	if !strings.HasPrefix(r.Text, "Ask ·") {
		return
	}
	if typed := r.Choices[n-1]; !strings.HasPrefix(typed, "Type something") {
		r.Cursor.Typed = typed
	}
	r.Choices, r.TakesText, r.TextChoice = r.Choices[:n-1], true, n
}

// Decision implements program.Watcher. Claude records none of its own.
func (*watcher) Decision(program.Request) program.Decision { return program.Closed }

// Toward implements program.Typist.
func (Driver) Toward(r program.Request, response program.Response) (program.Move, error) {
	switch {
	case r.Refuses(response):
		return kit.Escape, nil
	case response.Pasted:
		return kit.Enter, nil
	case len(response.Choices) == 0:
		return kit.OnChoice(r.Cursor, r.TextChoice, program.Move{Text: kit.OneLine(kit.Printable(response.Text))})
	}
	return kit.Choose(r, response.Choices[0])
}
