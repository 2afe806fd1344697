package copilot

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// A request's words come from the event log, which has them whole, and the screen
// says which of the logged ones is being asked.

// Request implements program.Watcher.
func (w *watcher) Request(c program.Capture) (program.Request, bool) {
	kind := Driver(w.home).ParseScreen(c).Dialog
	if kind == "" {
		return program.Request{}, false
	}
	lines, _ := linesOf(c)
	shown := readDialog(lines)
	r := program.Request{Request: api.Request{Kind: kind, Text: shown.text(), Choices: shown.choices}}
	r.Cursor = program.DialogCursor{Selected: shown.selected, Numbered: !shown.isForm, Typed: shown.field}
	part := ""
	// A tall approval may quote the title of folder trust, but it has other choices.
	remembersFolder := func(choice string) bool { return strings.HasPrefix(choice, "Yes, and remember this folder") }
	if kind == api.DialogTrust && slices.ContainsFunc(shown.choices, remembersFolder) {
		folder, _ := shown.inset()
		r.Folder, r.Text, r.Answerable = program.Squeeze(folder), "Trust the files in "+folder+"?", folder != ""
		readOffer(&r)
	} else {
		part = w.fromRecords(&r, shown)
	}
	r.Text, r.Choices = kit.Printable(r.Text), append([]string{}, r.Choices...)
	r.Answerable = r.Answerable && (len(r.Choices) > 0 || r.TakesText)
	identity := cmp.Or(r.Record, kit.Letters(r.Text))
	r.ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendln(nil, w.inner.ID, identity, part)))
	return r, true
}

// fromRecords completes a request from the first open record that the screen agrees
// with, since Copilot asks them in order. It returns which part of that record is being asked, if it has several.
func (w *watcher) fromRecords(r *program.Request, shown drawn) (part string) {
	log := w.Sessions[w.onScreen]
	if log == nil {
		return ""
	}
	r.Unlogged = log.Fold.isAtWork() || r.Kind != api.DialogInUse && r.Kind != api.DialogOther
	if len(log.Fold.Dialogs) == 0 {
		// As it resumes a session, 1.0.63 shows an approval that an earlier process
		// left open, and then ignores the answer.
		if r.Kind == api.DialogApproval && !log.Fold.isAtWork() {
			offerRefusal(r, "No turn is asking this, so here it can only be refused. It may be left over from before a restart.")
		}
		return ""
	}
	records, follows := w.openRecords(log.Fold.Dialogs)
	isOnly := len(log.Fold.Dialogs) == 1
	for _, open := range log.Fold.Dialogs {
		record, found := records[open.ID]
		// The title of a tall dialog is off screen, and its text may quote another's.
		candidate := *r
		candidate.Kind, candidate.Record, candidate.Unlogged, candidate.Answerable = open.Kind, open.ID, false, true
		candidate.Follows = follows
		switch {
		case !found:
		case open.Kind == api.DialogQuestion:
			part, found = readQuestion(&candidate, parseAsk(record.Data.Arguments), shown, isOnly)
		case open.Kind == api.DialogPlan:
			found = w.readPlan(&candidate, parseAsk(record.Data.Arguments), shown)
		default:
			found = readApproval(&candidate, record, shown, isOnly)
		}
		if found {
			*r = candidate
			return part
		}
	}
	if open := log.Fold.activity(); r.Kind == api.DialogApproval && open.Dialog == api.DialogApproval {
		offerRefusal(r, "The screen does not show what Copilot has logged, so here it can only be refused.")
	}
	return ""
}

// offerRefusal is for an approval whose words cannot be relied on. Refusing is safe
// whatever they are.
func offerRefusal(r *program.Request, why string) {
	r.Text = paragraphs(why, r.Text)
	r.Choices, r.No, r.Answerable = []string{"No"}, 1, true
}

func paragraphs(parts ...string) string {
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// asking is an event that opens or closes a dialog.
type asking struct {
	Data struct {
		Arguments  json.RawMessage `json:"arguments"`
		Permission permission      `json:"permissionRequest"`
		Prompt     permission      `json:"promptRequest"`
		Result     struct {
			Kind string `json:"kind"`
		} `json:"result"`
	} `json:"data"`
}

// openRecords finds the events that opened the dialogs, by their ids. It also
// returns when a dialog last closed in this turn, if one has.
func (w *watcher) openRecords(open []dialog) (records map[string]asking, follows time.Time) {
	records = map[string]asking{}
	// Only a tool's start says whether its end was a dialog's.
	completed := map[string]time.Time{}
	const beyond = 1 << 20
	var earliest int64
	w.eachAsking(func(l logtail.Line, kind string) bool {
		e, _ := parseEvent(l, []string{permissionRequested, permissionCompleted, toolStart, toolComplete})
		id, closed := e.Data.Request, time.Time{}
		switch e.Type {
		case permissionCompleted:
			closed = e.Time
		case toolComplete:
			completed[e.Data.ToolCall] = e.Time
		case toolStart:
			id = e.Data.ToolCall
			if dialogTools[e.Data.ToolName] != "" {
				closed = completed[id]
			}
		}
		if closed.After(follows) {
			follows = closed
		}
		opens := e.Type == permissionRequested || e.Type == toolStart
		if _, known := records[id]; opens && !known && slices.ContainsFunc(open, func(d dialog) bool { return d.ID == id }) {
			records[id], earliest = parseAsking(l), l.Start
		}
		return len(records) < len(open) || kind != userMessage && earliest-l.Start < beyond
	})
	return records, follows
}

// eachAsking visits the lines of the session on screen with their types, last first.
func (w *watcher) eachAsking(visit func(l logtail.Line, kind string) bool) {
	lines := logtail.Last(w.home.events(w.onScreen), maxTail, maxCheckedLine)
	lines(func(l logtail.Line) bool { return l.Open || visit(l, string(typeOf(l))) })
}

func parseAsking(l logtail.Line) (a asking) {
	kit.Decode(l.Head, &a)
	return a
}

// Decision implements program.Watcher.
func (w *watcher) Decision(r program.Request) program.Decision {
	log := w.Sessions[w.onScreen]
	if log != nil && slices.ContainsFunc(log.Fold.Dialogs, func(d dialog) bool { return d.ID == r.Record }) {
		return program.Undecided
	}
	if r.Kind != api.DialogApproval {
		return program.Closed
	}
	decision := program.Closed
	w.eachAsking(func(l logtail.Line, kind string) bool {
		if !bytes.Contains(l.Head, []byte(`"`+r.Record+`"`)) {
			return true
		}
		if kind == permissionCompleted {
			decision = program.Refused
			if strings.HasPrefix(parseAsking(l).Data.Result.Kind, "approved") {
				decision = program.Granted
			}
		}
		return kind != permissionCompleted && kind != permissionRequested
	})
	return decision
}

// Toward implements program.Typist. Copilot takes only one of several keys that
// come together, so each is a move of its own.
func (Driver) Toward(r program.Request, response program.Response) (program.Move, error) {
	at := r.Cursor
	if len(response.Choices) == 0 {
		return towardText(r, response)
	}
	choice := response.Choices[0]
	switch {
	case r.Refuses(response):
		return kit.Escape, nil
	case r.Several:
		for n := 1; n <= len(r.Choices); n++ {
			if isTicked := at.Ticked&(1<<n) != 0; isTicked != slices.Contains(response.Choices, n) {
				return kit.OnChoice(at, n, program.Move{Key: "Space"})
			}
		}
		return kit.OnChoice(at, choice, kit.Enter)
	}
	return kit.Choose(r, choice)
}

func towardText(r program.Request, response program.Response) (program.Move, error) {
	at, text := r.Cursor, kit.Printable(response.Text)
	var move program.Move
	switch {
	case text == "":
		return program.Move{}, errors.New("there is no text to answer with")
	case response.Pasted:
		return kit.Enter, nil
	case at.Preset:
		move = program.Move{Key: "C-u"}
	case at.Typed != "":
		return program.Move{}, errors.New("its field has other text in it")
	case r.Kind == api.DialogQuestion:
		move = program.Move{Text: text}
	default:
		// This field has one line, and would join the words at a line's end.
		move = program.Move{Text: oneLine.Replace(text)}
	}
	if r.TextChoice == 0 {
		return move, nil
	}
	if at.Numbered && r.TextChoice <= 9 && at.Selected != r.TextChoice {
		return program.Move{Key: strconv.Itoa(r.TextChoice)}, nil
	}
	return kit.OnChoice(at, r.TextChoice, move)
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")
