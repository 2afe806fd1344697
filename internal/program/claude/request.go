package claude

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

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
