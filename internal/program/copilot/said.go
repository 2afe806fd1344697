package copilot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// spoken is an event that may be part of the conversation.
type spoken struct {
	Type     string    `json:"type"`
	Time     time.Time `json:"timestamp"`
	Subagent string    `json:"agentId"`
	Data     struct {
		Content      string `json:"content"`
		Message      string `json:"message"`
		Summary      string `json:"summary"`
		ParentCall   string `json:"parentToolCallId"`
		Source       string `json:"source"`
		Continuation bool   `json:"isAutopilotContinuation"`

		ToolName  string          `json:"toolName"`
		Arguments json.RawMessage `json:"arguments"`
		Result    struct {
			Content string `json:"content"`
		} `json:"result"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
		// Telemetry alone tells a person's answer from a tool's output.
		Telemetry struct {
			Properties struct {
				Outcome string `json:"outcome"`
				Action  string `json:"elicitation_action"`
			} `json:"properties"`
		} `json:"toolTelemetry"`
	} `json:"data"`
}

var spokenTypes = []string{userMessage, assistantMessage, toolStart, toolComplete, taskComplete, sessionError, abort}

// maySpeak rules out most lines by their first bytes. Without tools, only a tool
// that talks to the user counts.
func maySpeak(l logtail.Line, tools bool) bool {
	name, start := typeOf(l), l.Head[:min(len(l.Head), 512)]
	switch {
	case name == nil:
		return true
	case !tools && string(name) == toolStart:
		return bytes.Contains(start, []byte(`"ask_user"`)) || bytes.Contains(start, []byte(`"exit_plan_mode"`))
	case !tools && string(name) == toolComplete:
		return bytes.Contains(start, []byte(`"User `))
	}
	return slices.Contains(spokenTypes, string(name))
}

// parseSaid returns what a line says, without its session. Of an over-long line
// it returns only the start of the text.
func parseSaid(l logtail.Line, tools bool) (api.Said, bool) {
	if !maySpeak(l, tools) {
		return api.Said{}, false
	}
	var s spoken
	if l.Tail == nil {
		kit.Decode(l.Head, &s)
	} else {
		e := parseEnds(l)
		s.Type, s.Time, s.Subagent, s.Data.ParentCall = e.Type, e.Time, e.Subagent, e.Data.ParentCall
		s.Data.Source = e.Data.Source
	}
	role, text := s.words()
	if l.Tail != nil && role != "" {
		text = strings.Join(slices.Collect(pieces(bytes.NewReader(l.Head), logtail.Line{Head: l.Head, End: int64(len(l.Head))})), "")
	}
	if role != "" && (s.Subagent != "" || s.Data.ParentCall != "") {
		role = api.FromTool
	}
	wanted := role != "" && (tools || role != api.FromTool) && strings.TrimSpace(text) != ""
	return api.Said{Time: s.Time, Role: role, Text: text}, wanted
}

func (s spoken) words() (api.Speaker, string) {
	d := &s.Data
	switch s.Type {
	case userMessage:
		// Copilot writes these prompts itself, and does not show them.
		if d.Continuation || kit.StartsWith(d.Source, "skill", "system", "autopilot") {
			return "", ""
		}
		return api.FromUser, strings.TrimSpace(strings.TrimPrefix(d.Content, program.ZeroWidthSpace))
	case assistantMessage, taskComplete:
		return api.FromAssistant, cmp.Or(d.Content, d.Summary)
	case sessionError:
		return api.FromError, d.Message
	case abort:
		return api.FromError, kit.Aborted
	case toolStart:
		if dialogTools[d.ToolName] != "" {
			args := parseAsk(d.Arguments)
			return api.FromAssistant, cmp.Or(args.Message, args.Question, args.Summary)
		}
		return api.FromTool, d.ToolName + ": " + strings.Join(kit.Values(d.Arguments), "\n")
	case toolComplete:
		if told := d.Telemetry.Properties; told.Outcome == "answered" || told.Action == "accept" {
			_, answer, _ := strings.Cut(d.Result.Content, ": ")
			return api.FromUser, strings.TrimSpace(answer)
		}
		return api.FromTool, cmp.Or(d.Result.Content, d.Error.Message)
	}
	return "", ""
}

// Reading the text of an event that is too long to hold.

var (
	firstText    = kit.LazyRegexp(`[{,] ?"(content|summary|message|arguments)": ?(\{ ?"\w+": ?)?"`)
	nextArgument = kit.LazyRegexp(`^"(, ?"\w+": ?[^"{\[]*?)*, ?"\w+": ?"`)
)

// pieces decodes an over-long line's text, or each of a tool's arguments, a part at a time.
func pieces(r io.ReaderAt, l logtail.Line) iter.Seq[string] {
	return func(yield func(string) bool) {
		at := firstText().FindSubmatchIndex(l.Head)
		if at == nil {
			return
		}
		hasSeveral, buffer := at[4] >= 0, make([]byte, min(maxEventLine, l.End-l.Start))
		read := func(from, size int64) []byte {
			n, _ := r.ReadAt(buffer[:min(size, int64(len(buffer)), l.End-from)], from)
			return buffer[:n]
		}
		for from := l.Start + int64(at[1]); from < l.End; {
			raw := read(from, maxEventLine)
			length, closed := wholeCharacters(raw)
			var text string
			quoted := slices.Concat([]byte(`"`), raw[:length], []byte(`"`))
			if length == 0 && !closed || json.Unmarshal(quoted, &text) != nil || !yield(text) {
				return
			}
			from += int64(length)
			if closed {
				next := nextArgument().Find(read(from, 256))
				if !hasSeveral || next == nil || !yield("\n") {
					return
				}
				from += int64(len(next))
			}
		}
	}
}

// wholeCharacters returns how much of the inside of a JSON string can be decoded
// by itself, and whether the string ends there.
func wholeCharacters(raw []byte) (length int, closed bool) {
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			return i, true
		case c == '\\':
			// The second half of a surrogate pair goes with the first.
			if rest := raw[i+1:]; len(rest) >= 3 && (rest[0] != 'u' || rest[1]|0x20 != 'd' || rest[2]|0x20 < 'c') {
				length = i
			}
			if i++; i < len(raw) && raw[i] == 'u' {
				i += 4
			}
		case c&0xc0 != 0x80:
			length = i
		}
	}
	return length, false
}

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
