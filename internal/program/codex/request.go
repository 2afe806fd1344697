package codex

import (
	"strings"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Request implements program.Watcher. The words are the screen's: the transcript does not
// tell a command that waits for approval from one that runs.
func (w *watcher) Request(c program.Capture) (program.Request, bool) {
	d := readDialog(kit.Lines(c.Text))
	if d.kind == "" {
		return program.Request{}, false
	}
	r := kit.MenuRequest(d.kind, d.text, d.menu, d.isWhole)
	switch r.Kind {
	case api.DialogTrust:
		_, rest, _ := strings.Cut(d.text, "\n")
		folder, _, _ := strings.Cut(rest, "Trust this folder")
		r.Folder, r.No = program.Squeeze(folder), len(r.Choices)
	case api.DialogQuestion:
		// The count of those that are unanswered changes as this one is being answered.
		r.Text = unanswered().ReplaceAllString(r.Text, "")
		if n := len(r.Choices); strings.HasPrefix(r.Choices[n-1], "None of the above") {
			r.Choices, r.TakesText, r.TextChoice = r.Choices[:n-1], true, n
		}
		r.Cursor.InField = d.hasNotes
		if !strings.HasPrefix(d.notes, "Add notes") {
			r.Cursor.Typed = d.notes
		}
	}
	open, last := w.finder.OpenCalls(w.Log.Session)
	kit.Identify(&r, w.inner.ID, open, last)
	return r, true
}

var unanswered = kit.LazyRegexp(` \(\d+ unanswered\)`)

// Decision implements program.Watcher. Codex records none.
func (*watcher) Decision(program.Request) program.Decision { return program.Closed }

// Toward implements program.Typist. A digit does not take every kind of choice, so it is
// always the arrows and then Enter.
func (Driver) Toward(r program.Request, response program.Response) (program.Move, error) {
	at, enter := r.Cursor, program.Move{Key: "Enter", Final: true}
	switch {
	case r.Refuses(response) && r.Kind == api.DialogTrust:
		// Esc would open the list of the daemon's sessions.
		return program.Move{Key: "C-c", Final: true}, nil
	case r.Refuses(response):
		return program.Move{Key: "Escape", Final: true}, nil
	case response.Pasted:
		return enter, nil
	case len(response.Choices) > 0:
		return kit.OnChoice(at, response.Choices[0], enter)
	case at.InField && at.Selected == r.TextChoice:
		return program.Move{Text: strings.Join(strings.Fields(kit.Printable(response.Text)), " ")}, nil
	}
	return kit.OnChoice(at, r.TextChoice, program.Move{Key: "Tab"})
}
