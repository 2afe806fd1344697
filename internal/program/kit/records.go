package kit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/recipe"
)

// Record is one line of a transcript, in terms that fit any program that writes its
// conversation as JSON lines.
type Record struct {
	Kind RecordKind
	ID   string
	Time time.Time
	Text string
	// Automatic is true for a prompt that the program wrote, and Steers for one that joined
	// a turn under way.
	Automatic, Steers bool
	// Final is true for a reply after which the model has nothing more to do.
	Final bool
	// Call is the id of the tool call that a Call makes or a Result ends. Asks is true if
	// that is a question to the user.
	Call string
	Asks bool
	// Background counts the subagents that an End leaves at work.
	Background int
	// Dir is the folder that the session works in, if the line tells.
	Dir string
	// Settings are those that it tells of.
	Settings recipe.Settings
}

// RecordKind is what a Record is.
type RecordKind int

// The kinds. Other is a line that has at most a Dir and Settings.
const (
	Other RecordKind = iota
	// Begin starts a turn, in a program that writes that before the prompt.
	Begin
	Prompt
	Reply
	Call
	Result
	// The rest end a turn.
	End
	Failure
	Abort
)

// Aborted is how an abort is worded.
const Aborted = "the turn was aborted"

// outcome is the turn's if r is the last record to have one. So a turn that a kill cuts off
// needs no record to be interrupted.
func (r Record) outcome() api.TurnOutcome {
	switch {
	case r.Kind == Other || r.Kind == End && !r.Final:
		return ""
	case r.Kind == Failure:
		return api.TurnError
	case r.Final:
		return api.TurnDone
	}
	return api.TurnInterrupted
}

func (r Record) said(tools bool) (api.Said, bool) {
	said := api.Said{Time: r.Time, Text: r.Text}
	switch {
	case r.Kind == Prompt && !r.Automatic, r.Kind == Result && r.Asks:
		said.Role = api.FromUser
	case r.Kind == Reply, r.Kind == Call && r.Asks:
		said.Role = api.FromAssistant
	case r.Kind == Failure:
		said.Role = api.FromError
	case r.Kind == Abort:
		said.Role, said.Text = api.FromError, Aborted
	case tools && (r.Kind == Call || r.Kind == Result || r.Kind == Prompt):
		said.Role = api.FromTool
	}
	return said, said.Role != "" && strings.TrimSpace(said.Text) != ""
}

// Format is how one home keeps its transcripts.
type Format interface {
	// Path returns a session's file, or "" if it has none.
	Path(id string) string
	// Parse returns the zero Record for a line that means nothing to ca.
	Parse(line []byte) Record
}

// Logs reads those transcripts, and implements as much of program.Sessions as they tell.
type Logs struct{ Format }

// Has implements program.Sessions.
func (g Logs) Has(id string) bool { return id != "" && g.Path(id) != "" }

// maxReach bounds how far back from a log's end anything but a Transcript looks.
const maxReach = 64 << 20

// record skips a line that is unfinished, or too long to hold.
func (g Logs) record(l logtail.Line) Record {
	if l.Open || l.Tail != nil {
		return Record{}
	}
	return g.Parse(l.Head)
}

// Back visits a session's records, newest first, until visit returns false.
func (g Logs) Back(id string, visit func(Record) bool) {
	logtail.Last(g.Path(id), maxReach, MaxLine)(func(l logtail.Line) bool { return visit(g.record(l)) })
}

// Size implements program.Sessions.
func (g Logs) Size(id string) int64 {
	stamp, _ := files.StampOf(g.Path(id))
	return stamp.Size
}

// LastActivity implements program.Sessions.
func (g Logs) LastActivity(id string) (at time.Time) {
	g.Back(id, func(r Record) bool {
		if r.Kind != Other {
			at = r.Time
		}
		return at.IsZero()
	})
	return at
}

// LastDir returns the folder that a session last worked in, or "".
func (g Logs) LastDir(id string) (dir string) {
	g.Back(id, func(r Record) bool { dir = r.Dir; return dir == "" })
	return dir
}

// SettingsSince returns what a session's records since a time add up to. It reads back until
// it has the dials that are given.
func (g Logs) SettingsSince(id string, since time.Time, needed ...recipe.Dial) recipe.Settings {
	found := recipe.Settings{}
	g.Back(id, func(r Record) bool {
		if !r.Time.IsZero() && r.Time.Before(since) {
			return false
		}
		found = r.Settings.With(found)
		return slices.ContainsFunc(needed, func(dial recipe.Dial) bool { return found[dial] == "" })
	})
	return found
}

// LastTurn implements program.Sessions.
func (g Logs) LastTurn(id string, _ bool) (turn program.Turn) {
	// A listing does not look far for the reply of an earlier turn.
	const mostRecords = 2000
	read := 0
	g.Back(id, func(r Record) bool {
		if turn.Outcome == "" && r.outcome() != "" {
			turn.Outcome, turn.ID, turn.Time = r.outcome(), r.ID, r.Time
			if r.Kind == Failure {
				turn.Error = r.Text
			}
		}
		if said, spoke := r.said(false); spoke && r.Kind == Reply {
			turn.Reply, turn.Reply.Session = said, id
		}
		read++
		return turn.Reply.Text == "" && (turn.Outcome == "" || read < mostRecords)
	})
	return turn
}

// Transcript implements program.Sessions.
func (g Logs) Transcript(id string, span api.Span) program.Transcript {
	return &Transcript{
		ID: id, Span: span, Path: func() string { return g.Path(id) },
		Said: func(l logtail.Line, tools bool) (api.Said, bool) { return g.record(l).said(tools) },
		Mark: func(l logtail.Line) string { return fmt.Sprint(l.End-l.Start, crc32.ChecksumIEEE(l.Head)) },
	}
}

// Search implements program.Sessions.
func (g Logs) Search(ctx context.Context, ids []string, q *program.Query, visit func(api.Said) error) error {
	return Search(ctx, ids, g.Path, MaxLine, visit, func(_ files.File, l logtail.Line) (said api.Said, found bool) {
		if !q.MayMatch(l.Head) {
			return said, false
		}
		r := g.record(l)
		said, spoke := r.said(q.Tools)
		if !spoke || r.Kind == Abort || said.Time.Before(q.Since) {
			return said, false
		}
		said.Excerpt, found = q.Match(said.Text)
		return said, found
	})
}

// Search visits what match finds in the lines of the sessions' files, in order, and uses every core.
func Search(ctx context.Context, ids []string, pathOf func(id string) string, limit int,
	visit func(api.Said) error, match func(files.File, logtail.Line) (api.Said, bool)) error {
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = pathOf(id)
	}
	keep := func(f files.File, l logtail.Line) bool { _, found := match(f, l); return found }
	return logtail.Filter(ctx, paths, limit, keep, func(i int, f files.File, l logtail.Line) error {
		said, found := match(f, l)
		if !found {
			return nil
		}
		said.Session = ids[i]
		return visit(said)
	})
}

// openCalls returns the tool calls of the last turn that have no result, oldest first, and
// the id of the last record.
func (g Logs) openCalls(id string) (open []Record, last string) {
	var closed []string
	g.Back(id, func(r Record) bool {
		last = cmp.Or(last, r.ID)
		switch {
		case r.Kind == Result:
			closed = append(closed, r.Call)
		case r.Kind == Call && !slices.Contains(closed, r.Call):
			open = append(open, r)
		}
		return r.Kind < End && r.Kind != Begin && (r.Kind != Prompt || r.Steers)
	})
	slices.Reverse(open)
	return open, last
}

// Copy writes the whole lines that a session's file has now to another, each as edit
// returns it. The copy appears whole or not at all.
func (g Logs) Copy(ctx context.Context, id, to string, edit func(line []byte) []byte) error {
	f, err := files.Open(g.Path(id))
	if err != nil {
		return err
	}
	defer f.Close()
	return files.WriteFrom(to, func(w io.Writer) error {
		return logtail.Forward(f, 0, f.Size, MaxLine, func(l logtail.Line) error {
			if l.Open {
				return nil
			}
			l.Head = edit(l.Head)
			return cmp.Or(l.Copy(w, f), ctx.Err())
		})
	})
}

// CarryOverPrompt implements program.Sessions, for a program that keeps no notes but its
// transcript.
func (g Logs) CarryOverPrompt(old string) string {
	return fmt.Sprintf("This session takes over from an earlier one, %s. Catch up from the end of its transcript, %s, which is JSON lines. "+
		"Do not read it whole, since it is very large. Then say briefly where the work stands.", old, g.Path(old))
}

// FirstLines visits the lines at the start of a file, until visit returns false.
func FirstLines(path string, visit func(line []byte) bool) {
	f, err := files.Open(path)
	if err != nil {
		return
	}
	defer f.Close()
	_ = logtail.Forward(f, 0, min(f.Size, MaxLine), MaxLine, func(l logtail.Line) error {
		if !visit(l.Head) {
			return io.EOF
		}
		return nil
	})
}

// LastLines visits the lines within so many bytes of a file's end, newest first, until
// visit returns false.
func LastLines(path string, reach int64, visit func(line []byte) bool) {
	logtail.Last(path, reach, markLine)(func(l logtail.Line) bool { return visit(l.Head) })
}

// Unprompted implements program.Sessions.
func (g Logs) Unprompted(id string) bool {
	return !g.Has(id) || g.HoldsOnly(id, func(r Record) bool { return r.Kind == Other })
}

// HoldsOnly reports whether all of a session's file could be read, and every record passes
// a test. So a file that is unreadable or damaged never passes for one with nothing in it.
func (g Logs) HoldsOnly(id string, passes func(Record) bool) bool {
	f, err := files.Open(g.Path(id))
	if err != nil {
		return false
	}
	defer f.Close()
	return f.Size < MaxLine && logtail.Forward(f, 0, f.Size, MaxLine, func(l logtail.Line) error {
		if len(l.Head) > 0 && (!json.Valid(l.Head) || !passes(g.Parse(l.Head))) {
			return fs.ErrInvalid
		}
		return nil
	}) == nil
}
