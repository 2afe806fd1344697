package copilot

import (
	"errors"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

const (
	// maxTail bounds how far back the start of the model's last step is sought.
	maxTail = 64 << 20
	// maxSkim is how much further a scan looks for what outlasts a step. The
	// screen tells of a subagent that started before that.
	maxSkim = 1 << 20
	// maxBacklog is the most that is caught up on event by event. More would cost
	// time, and announce turns that are long over.
	maxBacklog = 4 << 20
)

// lastingTypes are the events that matter beyond the step that they are in.
var lastingTypes = []string{
	subagentStarted, subagentCompleted, subagentFailed, userMessage, abort,
	sessionStart, sessionResume, sessionShutdown, contextChanged, modeChanged, permissionsChanged, modelChanged,
}

// sessionLog follows one process's events in one session's events.jsonl.
type sessionLog struct {
	// Begun is true once At means something.
	Begun  bool             `json:"begun,omitempty"`
	At     logtail.Position `json:"at"`
	LastID string           `json:"last_id,omitempty"`
	Fold   fold             `json:"fold"`

	// Info is the stamp of workspace.yaml, and InfoDir the folder in it.
	// FirstInfoDir is the one that it had when this process opened the session.
	Info         files.Stamp `json:"info,omitzero"`
	InfoDir      string      `json:"info_dir,omitempty"`
	FirstInfoDir string      `json:"first_info_dir,omitempty"`
}

// reading is how to read a session's events.
type reading struct {
	path string
	// limit is the longest line that is read whole.
	limit int
	// wrote reports whether the process has written to the session, given the
	// last event there. If not, all of it is an earlier process's, which may have
	// been killed mid-turn.
	wrote func(last event) bool
}

// poll folds in the events that were added, and returns those that callers follow.
func (s *sessionLog) poll(r reading) ([]program.Event, error) {
	if s.Begun && s.At.Current(r.path) {
		return nil, nil
	}
	f, err := files.Open(r.path)
	if files.Missing(err) {
		// It may be absent for a moment as it is replaced, so the place is kept.
		s.Begun, s.At.Stamp = true, files.Stamp{}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if !s.Begun {
		return s.scan(f, r)
	}
	if r.limit == maxEventLine && f.Size-s.At.Offset > maxBacklog {
		_, err := s.scan(f, r)
		return nil, err
	}
	told, err := s.advance(f, r.limit)
	if errors.Is(err, logtail.ErrRewritten) {
		return s.recover(f, r)
	}
	return told, err
}

func (s *sessionLog) advance(f files.File, limit int) (told []program.Event, err error) {
	err = s.At.Advance(f, limit, func(l logtail.Line) {
		if e, ok := parseEvent(l, knownTypes); ok {
			told = s.apply(e, told)
		}
	})
	return told, err
}

func (s *sessionLog) apply(e event, told []program.Event) []program.Event {
	s.LastID = e.ID
	if event, tell := s.Fold.apply(e); tell {
		return append(told, event)
	}
	return told
}

// recover finds the place again, by its event's id, in a log that was rewritten.
func (s *sessionLog) recover(f files.File, r reading) ([]program.Event, error) {
	found := false
	_ = logtail.Back(f, f.Size, maxBacklog, maxEventLine, func(l logtail.Line) bool {
		e, ok := parseEvent(l, knownTypes)
		found = ok && !l.Open && e.ID == s.LastID
		if found {
			s.At = logtail.After(f, l)
		}
		return !found
	})
	if found {
		return s.advance(f, r.limit)
	}
	// Esc before the first token takes the prompt back out of the log.
	wasInTurn := s.Fold.inTurn()
	_, err := s.scan(f, r)
	if wasInTurn && !s.Fold.inTurn() {
		s.Fold.Outcome = api.TurnInterrupted
		return []program.Event{{Kind: program.Failed, Text: kit.Aborted}}, err
	}
	return nil, err
}

// scan works out the state from the end of the log: every event back to the
// start of the model's last step, and the lasting ones from further back. It
// returns the events of that step's turn.
func (s *sessionLog) scan(f files.File, r reading) ([]program.Event, error) {
	var at logtail.Position
	var recent []event
	var last event
	// skimFrom is where the last step began, once that has been found.
	types, skimFrom, hasPrompt := knownTypes, int64(-1), false
	err := logtail.Back(f, f.Size, maxTail, maxEventLine, func(l logtail.Line) bool {
		if l.Open {
			return true
		}
		if at.Offset == 0 {
			at = logtail.After(f, l)
		}
		if skimFrom-l.Start > maxSkim {
			return false
		}
		e, ok := parseEvent(l, types)
		if !ok || skimFrom >= 0 && e.Type == userMessage && !e.inMain() {
			return true
		}
		if last.Type == "" {
			last = e
			if !r.wrote(last) {
				return false
			}
		}
		recent = append(recent, e)
		isPrompt := e.inMain() && e.Type == userMessage
		if skimFrom < 0 && (isPrompt || e.inMain() && e.Type == turnStart) {
			types, skimFrom = lastingTypes, l.Start
		}
		if isPrompt && !hasPrompt {
			hasPrompt, types = true, slices.DeleteFunc(slices.Clone(lastingTypes), func(t string) bool { return t == userMessage })
		}
		return !e.opens()
	})
	if err != nil && skimFrom < 0 {
		return nil, err
	}
	if at.Offset == f.Size {
		at.Stamp = f.Stamp
	}
	s.Begun, s.At, s.Fold = true, at, s.Fold.lasting()
	var told []program.Event
	for _, e := range slices.Backward(recent) {
		told = s.apply(e, told)
	}
	s.LastID, s.Fold.Last = last.ID, last.Time
	s.Fold.Active = last.Time
	if !last.isActivity() {
		s.Fold.Active = lastActive(r.path)
	}
	return told, nil
}

// LastActivity implements program.Sessions.
func (h Home) LastActivity(id string) time.Time { return lastActive(h.events(id)) }

func lastActive(path string) time.Time {
	for l := range logtail.Last(path, maxTail, maxEventLine) {
		if e, ok := parseEvent(l, knownTypes); ok && !l.Open && e.isActivity() {
			return e.Time
		}
	}
	return time.Time{}
}
