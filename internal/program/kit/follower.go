package kit

import (
	"cmp"
	"errors"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/recipe"
)

// Follower folds one session's records, as one process writes them. It is stored in a
// cursor, so it holds no text of the conversation.
type Follower struct {
	Session string           `json:"session,omitempty"`
	Path    string           `json:"path,omitempty"`
	Begun   bool             `json:"begun,omitempty"`
	At      logtail.Position `json:"at"`
	// Missing is true if its file was there, and is gone.
	Missing bool `json:"missing,omitempty"`

	InTurn bool   `json:"in_turn,omitempty"`
	TurnID string `json:"turn,omitempty"`
	// Unprompted is true between a turn's Begin and its prompt.
	Unprompted bool            `json:"unprompted,omitempty"`
	Background int             `json:"background,omitempty"`
	Outcome    api.TurnOutcome `json:"outcome,omitempty"`
	// Before is the outcome of the turn before the latest.
	Before api.TurnOutcome `json:"before,omitempty"`
	// Began is when the latest turn did, Since when InTurn last changed, and Last is the time
	// of the latest record.
	Began time.Time `json:"began,omitzero"`
	Since time.Time `json:"since,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Dir is the latest folder recorded, at DirAt.
	Dir   string    `json:"dir,omitempty"`
	DirAt time.Time `json:"dir_at,omitzero"`
	// Settings are what the records add up to, and SettingsAt is when one last told of any.
	Settings   recipe.Settings `json:"settings,omitempty"`
	SettingsAt time.Time       `json:"settings_at,omitzero"`
}

// maxBacklog is the most that is caught up on record by record. More would cost time, and
// announce turns that are long over.
const maxBacklog = 16 << 20

// Poll reads what has been added, and returns the events that callers follow.
func (f *Follower) Poll(logs Logs) (events []program.Event, _ error) {
	if f.Path != "" && f.At.Current(f.Path) {
		return nil, nil
	}
	path := logs.Path(f.Session)
	file, err := files.Open(path)
	if files.Missing(err) {
		f.Begun, f.Missing = true, f.Path != ""
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f.Path, f.Missing = path, false
	follow := func(l logtail.Line) { events = f.apply(logs.record(l), events) }
	if f.Begun && file.Size-f.At.Offset < maxBacklog {
		if err := f.At.Advance(file, MaxLine, follow); !errors.Is(err, logtail.ErrRewritten) {
			return events, err
		}
	}
	// What is there already is no news.
	f.Begun, f.At = true, lastTurnStart(logs, file)
	return nil, f.At.Advance(file, MaxLine, follow)
}

// lastTurnStart returns the place after the turn before the last.
func lastTurnStart(logs Logs, file files.File) (at logtail.Position) {
	hasPrompt := false
	_ = logtail.Back(file, file.Size, file.Size, MaxLine, func(l logtail.Line) bool {
		r := logs.record(l)
		if hasPrompt && r.Kind >= End || file.Size-l.End > maxReach {
			at = logtail.After(file, l)
			return false
		}
		hasPrompt = hasPrompt || r.Kind == Prompt
		return true
	})
	return at
}

// isBegunBy reports whether a record is the first of a turn.
func (f *Follower) isBegunBy(r Record) bool {
	switch r.Kind {
	case Begin:
		return true
	case Prompt:
		return !f.InTurn || !r.Steers && !f.Unprompted
	case Reply, Call:
		return !f.InTurn
	}
	return false
}

func (f *Follower) apply(r Record, events []program.Event) []program.Event {
	if r.Dir != "" {
		f.Dir, f.DirAt = r.Dir, r.Time
	}
	if told := r.Settings.With(); len(told) > 0 {
		f.Settings, f.SettingsAt = f.Settings.With(told), r.Time
	}
	if r.Kind == Other {
		return events
	}
	begins := f.isBegunBy(r)
	if begins {
		f.InTurn, f.TurnID, f.Unprompted, f.Before, f.Began, f.Since = true, r.ID, r.Kind == Begin, f.Outcome, r.Time, r.Time
	}
	f.Last, f.Outcome = r.Time, cmp.Or(r.outcome(), f.Outcome)
	switch r.Kind {
	case Prompt:
		isNew := begins || f.Unprompted
		f.Unprompted = false
		return append(events, program.Event{
			Kind: program.Prompted, Text: r.Text, Before: f.Before,
			NewTurn: isNew, FromRest: isNew && f.Background == 0, Automatic: r.Automatic,
		})
	case Reply:
		return append(events, program.Event{Kind: program.Replied, Text: r.Text})
	case End:
		f.end(r.Time)
		f.Background = r.Background
	case Failure:
		f.end(r.Time)
		return append(events, ModelFailed(r.Text))
	case Abort:
		f.end(r.Time)
		return append(events, program.Event{Kind: program.Failed, Text: Aborted})
	}
	return events
}

// ModelFailed is the event for an error that ends a turn.
func ModelFailed(words string) program.Event {
	return program.Event{Kind: program.Failed, Text: "the model failed: " + words, Error: words}
}

func (f *Follower) end(at time.Time) { f.InTurn, f.Unprompted, f.Since = false, false, at }

// recordLag is how long a transcript may take to tell of a turn's end.
const recordLag = 2 * time.Second

// Rest is for a program that has said since a time that it has no turn. It ends one that
// the records have left open, as after a kill or an early Esc, once they have had the time
// to end it themselves.
func (f *Follower) Rest(since, now time.Time) []program.Event {
	if !f.InTurn || now.Sub(f.Last).Abs() < recordLag || now.Sub(since).Abs() < recordLag {
		return nil
	}
	f.end(since)
	if f.Outcome == api.TurnDone {
		return nil
	}
	return []program.Event{{Kind: program.Failed, Text: Aborted}}
}

// DropEarlier forgets what was under way in a process before the one started at a time.
func (f *Follower) DropEarlier(started time.Time) {
	if f.Last.Before(started) {
		f.InTurn, f.Unprompted, f.Background = false, false, 0
	}
}

// Status returns what the records say, for a process started at a time.
func (f *Follower) Status(started time.Time) program.Status {
	status := program.Status{HasHistory: !f.Last.IsZero(), Prompted: f.Began.After(started)}
	status.Activity = program.Activity{Turn: f.InTurn, Outcome: f.Outcome, Last: f.Last, Active: f.Last}
	if status.Prompted {
		status.Activity.TurnID, status.Activity.Since = f.TurnID, f.Since
	}
	return status
}

// Qualify adds what the records say of the session on screen. switched is when that last changed, or zero.
func (f *Follower) Qualify(shown program.Shown, inner program.Member, switched time.Time) program.Shown {
	shown.Untouched = switched.IsZero() && !f.Began.After(inner.Started) && shown.Session == cmp.Or(inner.StartedOn, shown.Session)
	if f.Missing {
		shown.Missing, shown.Evidence = true, shown.Evidence+", whose transcript is gone"
	}
	return shown
}
