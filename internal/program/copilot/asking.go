package copilot

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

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
	decision := program.Closed
	w.eachAsking(func(l logtail.Line, kind string) bool {
		if r.Kind != api.DialogApproval || !bytes.Contains(l.Head, []byte(`"`+r.Record+`"`)) {
			return r.Kind == api.DialogApproval
		}
		if result := parseAsking(l).Data.Result.Kind; kind == permissionCompleted {
			decision = program.Refused
			if strings.HasPrefix(result, "approved") {
				decision = program.Granted
			}
		}
		return kind != permissionCompleted && kind != permissionRequested
	})
	return decision
}
