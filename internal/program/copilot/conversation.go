package copilot

import (
	"context"
	"errors"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
)

// maxReplySearch is how far before a turn's end a listing looks for a reply.
const maxReplySearch = 1 << 20

// LastTurn implements program.Conversations.
func (h Home) LastTurn(id string, whole bool) (turn program.Turn) {
	f, err := files.Open(h.events(id))
	if err != nil {
		return turn
	}
	defer f.Close()
	limit, reach := maxEventLine, int64(maxReplySearch)
	if whole {
		limit, reach = maxCheckedLine, maxTail
	}
	var ended int64
	_ = logtail.Back(f, f.Size, maxTail, limit, func(l logtail.Line) bool {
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

// transcript follows one session's events.jsonl.
type transcript struct {
	id, path string
	span     api.Span
	begun    bool
	at       logtail.Position
	// recent are the latest lines' marks, by which it finds its place in a log that
	// was rewritten.
	recent []mark
}

// mark is the id of a line's event.
type mark string

func markOfLine(l logtail.Line) mark {
	const size = 160
	end := l.Head
	if l.Tail != nil {
		end = l.Tail
	}
	if ids := eventID().FindAllSubmatch(end[max(len(end)-size, 0):], -1); ids != nil {
		return mark(ids[len(ids)-1][1])
	}
	return ""
}

var eventID = lazyRegexp(`"id": ?"([^"]+)"`)

// Transcript implements program.Conversations.
func (h Home) Transcript(id string, span api.Span) program.Transcript {
	return &transcript{id: id, path: h.events(id), span: span}
}

func (t *transcript) Read(visit func(api.Said) error) error {
	if t.begun && t.at.Current(t.path) {
		return nil
	}
	f, err := files.Open(t.path)
	if files.Missing(err) {
		t.begun = true
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if !t.begun {
		if t.at, err = t.start(f); err != nil {
			return err
		}
		t.begun = true
	}
	if err = t.advance(f, visit); errors.Is(err, logtail.ErrRewritten) {
		t.at = t.recover(f)
		err = t.advance(f, visit)
	}
	return err
}

// start finds the beginning of the span, from the end.
func (t *transcript) start(f files.File) (at logtail.Position, err error) {
	if t.span.Last == api.Everything && t.span.Since.IsZero() {
		return at, nil
	}
	count := 0
	err = logtail.Back(f, f.Size, f.Size, maxCheckedLine, func(l logtail.Line) bool {
		isTooFar := t.span.Reach > 0 && f.Size-l.End > t.span.Reach
		if l.Open {
			return true
		}
		said, spoke := parseSaid(l, t.span.Tools)
		if isTooFar || count == t.span.Last || spoke && said.Time.Before(t.span.Since) {
			at = logtail.After(f, l)
			return false
		}
		if spoke {
			count++
		}
		return true
	})
	return at, err
}

func (t *transcript) advance(f files.File, visit func(api.Said) error) error {
	err := t.at.Walk(f, maxCheckedLine, func(l logtail.Line) error {
		said, spoke := parseSaid(l, t.span.Tools)
		if !spoke {
			return nil
		}
		if said.Session = t.id; l.Tail != nil {
			said.Text += "… [the rest of this very long message is left out]"
		}
		return visit(said)
	})
	if err != nil {
		return err
	}
	const remembered = 16
	t.recent = nil
	_ = logtail.Back(f, t.at.Offset, maxBacklog, maxEventLine, func(l logtail.Line) bool {
		t.recent = append(t.recent, markOfLine(l))
		return len(t.recent) < remembered
	})
	return nil
}

// recover returns the place after the latest line that it had read and that is
// still there. If there is none, it is the end, so that nothing is shown twice.
func (t *transcript) recover(f files.File) (at logtail.Position) {
	_ = logtail.Back(f, f.Size, maxBacklog, maxEventLine, func(l logtail.Line) bool {
		m := markOfLine(l)
		known := m != "" && slices.Contains(t.recent, m)
		if !l.Open && (known || at.Offset == 0) {
			at = logtail.After(f, l)
		}
		return l.Open || !known
	})
	return at
}

// Search implements program.Conversations.
func (h Home) Search(ctx context.Context, ids []string, q *program.Query, visit func(api.Said) error) error {
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = h.events(id)
	}
	keep := func(f files.File, l logtail.Line) bool {
		_, found := match(f, l, q)
		return found
	}
	return logtail.Filter(ctx, paths, maxEventLine, keep, func(i int, f files.File, l logtail.Line) error {
		said, found := match(f, l, q)
		if said.Session = ids[i]; !found {
			return nil
		}
		return visit(said)
	})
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
		if said.Excerpt, found = q.Match(said.Text); found {
			break
		}
	}
	return said, found
}
