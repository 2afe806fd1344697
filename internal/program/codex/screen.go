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
		return program.Screen{Dialog: readDialog(lines).kind}
	}
	s := program.Screen{Box: true, Draft: kit.HasText(c, top, bottom)}
	if strings.HasPrefix(lines[top+1], "!") {
		s.Mode = program.ShellMode
	}
	// What it is at is told just above the box. The conversation could say the same, but
	// only a title that names no session leaves that to go by.
	above := strings.Join(lines[max(top-8, 0):top], "\n")
	if state := parseTitle(c.Title).state; state == working || state == asking || state == "" && strings.Contains(above, "esc to interrupt)") {
		s.Busy = program.BusyTurn
	}
	s.Pending = s.Busy != program.NotBusy && strings.Contains(above, "\n  ↳ ")
	return s
}

// drawn is a dialog on screen.
type drawn struct {
	kind api.DialogKind
	// text is what comes before its menu, and isWhole is false if its title is off screen.
	text    string
	isWhole bool
	menu    kit.Menu
	// notes are what has been typed beside a question's choice, if hasNotes.
	notes    string
	hasNotes bool
}

type dialogTitle struct {
	start string
	kind  api.DialogKind
}

// titles begin the dialogs.
var titles = []dialogTitle{
	{"  Would you like to ", api.DialogApproval}, {"  Do you want to ", api.DialogApproval}, {"  Question ", api.DialogQuestion},
	{"  Implement this plan?", api.DialogPlan}, {"  Folder access", api.DialogTrust},
}

// readDialog returns the zero value unless the lines end with a dialog's key hints.
func readDialog(lines []string) (d drawn) {
	end := len(lines)
	for end > 0 && lines[end-1] != "" && !kit.IsRule(strings.TrimSpace(lines[end-1])) {
		end--
	}
	hints := strings.ToLower(strings.Join(lines[end:], " "))
	if strings.Contains(strings.Join(strings.Fields(strings.Join(lines[max(len(lines)-8, 0):], " ")), " "), "open in another app") {
		return drawn{kind: api.DialogInUse, text: "The session is open in another app."}
	}
	if !kit.ContainsAny(hints, "esc ", "enter ") {
		return d
	}
	body := lines[:end]
	if field := slices.IndexFunc(body, func(l string) bool { return strings.HasPrefix(l, "  ───") }); field >= 0 && strings.Contains(hints, "clear notes") {
		d.notes, d.hasNotes, body = strings.TrimSpace(strings.TrimPrefix(kit.Paragraphs(body[field:]), "›")), true, body[:field]
	}
	menu, hasMenu := kit.ReadMenu(body)
	d.kind = api.DialogOther
	if !hasMenu {
		d.text = kit.Paragraphs(body[max(len(body)-8, 0):])
		return d
	}
	d.menu, body = menu, body[:menu.First]
	start := max(len(body)-4, 0)
	if strings.Contains(menu.Choices[0], "(y)") {
		d.kind, start = api.DialogApproval, 0
	}
	for i, l := range slices.Backward(body) {
		if j := slices.IndexFunc(titles, func(t dialogTitle) bool { return strings.HasPrefix(l, t.start) }); j >= 0 && (d.kind == api.DialogOther || d.kind == titles[j].kind) {
			d.kind, d.isWhole, start = titles[j].kind, true, i
			break
		}
		// A prompt or a reply lies above any dialog.
		if kit.StartsWith(l, "›", "•") {
			break
		}
	}
	d.text = kit.Paragraphs(body[start:])
	return d
}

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
	open, last := w.sessions.OpenCalls(w.Log.Session)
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
