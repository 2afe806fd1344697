package codex

import (
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// title is what Codex tells in its pane's title, as "⠇ Working | 01a2b22e-7b0f-7f52-84c1-1e8cb...".
type title struct {
	state runState
	// prefix is the start of the session's id, or "".
	prefix string
}

type runState string

const (
	ready    runState = "ready"
	starting runState = "starting"
	working  runState = "working"
	asking   runState = "asking"
)

var titlePattern = kit.LazyRegexp(`^(.*)\| ([0-9a-f]{8}-[0-9a-f-]{15,27})(\.\.\.)?$`)

func parseTitle(text string) title {
	m := titlePattern().FindStringSubmatch(text)
	switch {
	case m == nil:
		return title{}
	case strings.Contains(m[1], "Action Required"):
		return title{asking, m[2]}
	case strings.Contains(m[1], "Starting"):
		return title{starting, m[2]}
	case strings.Contains(m[1], "Ready"):
		return title{ready, m[2]}
	}
	return title{working, m[2]}
}

// ParseScreen implements program.Driver. Codex draws its input box between two rules, with
// the cursor in it, and its dialogs in the box's place.
func (Driver) ParseScreen(c program.Capture) program.Screen {
	lines := kit.Lines(c.Text)
	top, bottom, isBox := kit.BoxAround(lines, c.CursorY)
	if !isBox || !c.Cursor {
		return program.Screen{Dialog: readDialog(lines).Kind}
	}
	s := program.Screen{Box: true, Draft: kit.HasText(c, top, bottom)}
	if strings.HasPrefix(lines[top+1], "!") {
		s.Mode = program.ShellMode
	}
	// What it is at is told just above the box. The conversation could say the same, but
	// only a title that names no session leaves that to go by.
	above, state := strings.Join(kit.Last(lines[:top], 8), "\n"), parseTitle(c.Title).state
	if state == working || state == asking || state == "" && strings.Contains(above, "esc to interrupt)") {
		s.Busy = program.BusyTurn
	}
	s.Pending = s.Busy != program.NotBusy && strings.Contains(above, "\n  ↳ ")
	return s
}

// drawn is a dialog on screen.
type drawn struct {
	kit.Dialog
	// notes are what has been typed beside a question's choice, if hasNotes.
	notes    string
	hasNotes bool
}

// titles begin the dialogs. None begins another, so their order does not matter.
var titles = map[string]api.DialogKind{
	"  Would you like to ": api.DialogApproval, "  Do you want to ": api.DialogApproval, "  Question ": api.DialogQuestion,
	"  Implement this plan?": api.DialogPlan, "  Folder access": api.DialogTrust,
}

// readDialog returns the zero value unless the lines end with a dialog's key hints.
func readDialog(lines []string) (d drawn) {
	if strings.Contains(kit.OneLine(kit.Last(lines, 8)...), "open in another app") {
		d.Kind, d.Text = api.DialogInUse, "The session is open in another app."
		return d
	}
	end := 1 + kit.LastIndex(lines, func(l string) bool { return l == "" || kit.IsRule(strings.TrimSpace(l)) })
	body, hints := lines[:end], strings.ToLower(strings.Join(lines[end:], " "))
	if !kit.ContainsAny(hints, "esc ", "enter ") {
		return d
	}
	field := slices.IndexFunc(body, func(l string) bool { return strings.HasPrefix(l, "  ───") })
	if field >= 0 && strings.Contains(hints, "clear notes") {
		d.notes, d.hasNotes, body = strings.TrimSpace(strings.TrimPrefix(kit.Paragraphs(body[field:]), "›")), true, body[:field]
	}
	menu, hasMenu := kit.ReadMenu(body)
	d.Kind = api.DialogOther
	if !hasMenu {
		d.Text = kit.Paragraphs(kit.Last(body, 8))
		return d
	}
	d.Menu, body = menu, body[:menu.First]
	start := max(len(body)-4, 0)
	if strings.Contains(menu.Choices[0], "(y)") {
		d.Kind, start = api.DialogApproval, 0
	}
	for i, l := range slices.Backward(body) {
		for title, kind := range titles {
			if strings.HasPrefix(l, title) && (d.Kind == api.DialogOther || d.Kind == kind) {
				d.Kind, d.IsWhole, start = kind, true, i
			}
		}
		// A prompt or a reply lies above any dialog.
		if d.IsWhole || kit.StartsWith(l, "›", "•") {
			break
		}
	}
	d.Text = kit.Paragraphs(body[start:])
	return d
}

// Request implements program.Watcher. The words are the screen's: the transcript does not
// tell a command that waits for approval from one that runs.
func (w *watcher) Request(c program.Capture) (program.Request, bool) {
	d := readDialog(kit.Lines(c.Text))
	if d.Kind == "" {
		return program.Request{}, false
	}
	r := d.Request("Trust this folder")
	switch r.Kind {
	case api.DialogTrust:
		r.No = len(r.Choices)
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
	w.sessions.Identify(&r, w.inner.ID, w.Log.Session)
	return r, true
}

var unanswered = kit.LazyRegexp(` \(\d+ unanswered\)`)

// Decision implements program.Watcher. Codex records none.
func (*watcher) Decision(program.Request) program.Decision { return program.Closed }

// Toward implements program.Typist. A digit does not take every kind of choice, so it is
// always the arrows and then Enter.
func (Driver) Toward(r program.Request, response program.Response) (program.Move, error) {
	at := r.Cursor
	switch {
	case r.Refuses(response) && r.Kind == api.DialogTrust:
		// Esc would open the list of the daemon's sessions.
		return program.Move{Key: "C-c", Final: true}, nil
	case r.Refuses(response):
		return kit.Escape, nil
	case response.Pasted:
		return kit.Enter, nil
	case len(response.Choices) > 0:
		return kit.OnChoice(at, response.Choices[0], kit.Enter)
	case at.InField && at.Selected == r.TextChoice:
		return program.Move{Text: kit.OneLine(kit.Printable(response.Text))}, nil
	}
	return kit.OnChoice(at, r.TextChoice, program.Move{Key: "Tab"})
}
