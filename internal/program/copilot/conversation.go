package copilot

import (
	"context"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// maxReplySearch is how far before a turn's end a listing looks for a reply.
const maxReplySearch = 1 << 20

// LastTurn implements program.Sessions.
func (h Home) LastTurn(id string, whole bool) (turn program.Turn) {
	limit, reach := maxEventLine, int64(maxReplySearch)
	if whole {
		limit, reach = maxCheckedLine, maxTail
	}
	var ended int64
	logtail.Last(h.events(id), maxTail, limit)(func(l logtail.Line) bool {
		e, ok := parseEvent(l, outcomeTypes)
		if !ok || l.Open || !e.inMain() {
			return ended-l.Start < reach
		}
		if turn.Outcome == "" {
			turn.Outcome, turn.ID, turn.Time, ended = e.outcome(), e.ID, e.Time, l.Start
			if e.Type == sessionError {
				turn.Error = e.Data.Message
			}
		}
		if e.Type == assistantMessage || e.completesTask() {
			if said, spoke := parseSaid(l, false); spoke {
				turn.Reply, turn.Reply.Session = said, id
			}
		}
		return turn.Reply.Text == "" && ended-l.Start < reach
	})
	return turn
}

// markOfLine returns the id of a line's event.
func markOfLine(l logtail.Line) string {
	const size = 160
	end := l.Head
	if l.Tail != nil {
		end = l.Tail
	}
	if ids := eventID().FindAllSubmatch(end[max(len(end)-size, 0):], -1); ids != nil {
		return string(ids[len(ids)-1][1])
	}
	return ""
}

var eventID = kit.LazyRegexp(`"id": ?"([^"]+)"`)

// Transcript implements program.Sessions.
func (h Home) Transcript(id string, span api.Span) program.Transcript {
	return &kit.Transcript{ID: id, Path: func() string { return h.events(id) }, Span: span, Said: parseSaid, Mark: markOfLine}
}

// Search implements program.Sessions.
func (h Home) Search(ctx context.Context, ids []string, q *program.Query, visit func(api.Said) error) error {
	matches := func(f files.File, l logtail.Line) (api.Said, bool) { return match(f, l, q) }
	return kit.Search(ctx, ids, h.events, maxEventLine, visit, matches)
}

// match returns what a line says, if that matches. Of an over-long text it returns
// the part that does.
func match(f files.File, l logtail.Line, q *program.Query) (said api.Said, found bool) {
	if !maySpeak(l, q.Tools) || string(typeOf(l)) == abort {
		return said, false
	}
	if l.Tail == nil && !q.MayMatch(l.Head) || l.Tail != nil && !q.MayMatchIn(f, l.Start, l.End) {
		return said, false
	}
	said, spoke := parseSaid(l, q.Tools)
	if !spoke || said.Time.Before(q.Since) {
		return said, false
	}
	if l.Tail == nil {
		said.Excerpt, found = q.Match(said.Text)
		return said, found
	}
	// A match may lie across two pieces.
	said.Text = ""
	for piece := range pieces(f, l) {
		said.Text = said.Text[max(len(said.Text)-program.MaxQuery, 0):] + piece
		if !q.MayMatch([]byte(said.Text)) {
			continue
		}
		said.Excerpt, found = q.Match(said.Text)
		if found {
			break
		}
	}
	return said, found
}
