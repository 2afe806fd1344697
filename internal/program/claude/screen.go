package claude

import (
	"cmp"
	"slices"
	"strconv"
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
	if d.kind == api.DialogOther && w.Entry.dialog() == api.DialogQuestion {
		d.kind = api.DialogQuestion
	}
	r := kit.MenuRequest(cmp.Or(d.kind, api.DialogOther), d.text, d.menu, d.isWhole)
	switch r.Kind {
	case api.DialogTrust:
		_, rest, _ := strings.Cut(d.text, "\n")
		folder, _, _ := strings.Cut(rest, "Files here")
		r.Folder = program.Squeeze(folder)
	case api.DialogQuestion:
		readQuestion(&r, d)
	}
	if screen.Draft {
		r.Cursor.Typed = "a draft"
	}
	open, last := w.sessions.OpenCalls(w.Log.Session)
	kit.Identify(&r, w.inner.ID, open, last)
	// The call is logged a moment after its dialog is drawn, and gives it its lasting id.
	isNew := w.Entry.Status != waiting || time.Since(time.UnixMilli(w.Entry.StatusAt)) < time.Second
	r.Unlogged = r.Record != "" && len(open) == 0 && isNew
	return r, true
}

// readQuestion takes the last choice for the field that it is.
func readQuestion(r *program.Request, d drawn) {
	n := len(r.Choices)
	// Where several may be taken, each has a box to tick.
	if n == 0 || strings.HasPrefix(r.Choices[0], "[") {
		r.Answerable = false
		return
	}
	if !strings.HasPrefix(d.text, "Ask ·") {
		return
	}
	if typed := d.menu.Choices[n-1]; !strings.HasPrefix(typed, "Type something") {
		r.Cursor.Typed = typed
	}
	r.Choices, r.TakesText, r.TextChoice = r.Choices[:n-1], true, n
}

// Decision implements program.Watcher. Claude records none of its own.
func (*watcher) Decision(program.Request) program.Decision { return program.Closed }

// Toward implements program.Typist. Enter takes whichever choice has the cursor, so a digit
// is used where there is one.
func (Driver) Toward(r program.Request, response program.Response) (program.Move, error) {
	at, enter := r.Cursor, program.Move{Key: "Enter", Final: true}
	switch {
	case r.Refuses(response):
		return program.Move{Key: "Escape", Final: true}, nil
	case response.Pasted:
		return enter, nil
	case len(response.Choices) == 0:
		return kit.OnChoice(at, r.TextChoice, program.Move{Text: strings.Join(strings.Fields(kit.Printable(response.Text)), " ")})
	case at.Numbered && response.Choices[0] <= 9 && (r.TextChoice == 0 || at.Selected != r.TextChoice):
		return program.Move{Key: strconv.Itoa(response.Choices[0]), Final: true}, nil
	}
	return kit.OnChoice(at, response.Choices[0], enter)
}
