package program

import (
	"encoding/json"
	"time"

	"ca/internal/api"
	"ca/internal/recipe"
)

// Watcher folds an instance's records into its status. It is the only reader of
// them: hosts, commands and sends all see what it sees.
type Watcher interface {
	// Poll reads what has been written since the last call.
	Poll(Look) (Status, []Event)
	// Request returns what the dialog in a capture asks, and false if there is none.
	Request(Capture) (Request, bool)
	// Decision returns what the records say has become of a request.
	Decision(Request) Decision
	Cursor() Cursor
}

// Look is what a Poll is given.
type Look struct {
	Now time.Time
	// Title is that of the instance's pane.
	Title string
	// WholeText makes events carry even very long prompts and replies.
	WholeText bool
}

// Juggler is for a Watcher whose program may have sessions open off screen.
type Juggler interface {
	Others(now time.Time) []Other
}

// Cursor is how far a watcher has read, and what it has made of that. Only its
// program understands it. It holds no text from a conversation.
type Cursor = json.RawMessage

// Trace is what ca has recorded of one process. Any part may be missing.
type Trace struct {
	Log    string
	Cursor Cursor
	// Session is the one that the process last said it showed, and Dir is where
	// that was working.
	Session, Dir string
	// Hosted is true if a host has watched the process all its life.
	Hosted bool
	// Reaped is true if its host has seen to whatever it superseded, which spares
	// other readers the search. The host itself never says so.
	Reaped bool
}

// Status is what an instance's records say.
type Status struct {
	Shown    Shown
	Activity Activity
	// Err is why the session's records could not be read.
	Err error
	// Version is the one that the process says it is, or "".
	Version string
	// Dir is the folder that the session works in, or "" if that is unknown.
	Dir string
	// Settings are those that its records tell of.
	Settings recipe.Settings
	// Prompted is true if this process began the session, or has had a turn in it.
	Prompted bool
	// HasHistory is true if the session has something to lose.
	HasHistory bool
	// Opened is true once the process has opened a session, which it does before
	// it takes any input. Closed is true while it has let go of it again.
	Opened, Closed bool
	// WarmingUp is true while a prompt might be lost, just after a switch.
	WarmingUp bool
	// HasAside is true while a side chat is open, with an input box of its own, and Aside while
	// keys go to that.
	HasAside, Aside bool
	// CanStash is true if a draft can be put aside, and comes back by itself.
	CanStash bool
}

// Rank is the strength of the evidence for which session is on screen.
type Rank int

// The ranks, weakest first.
const (
	NoEvidence Rank = iota
	// ByArgv goes stale at the first switch.
	ByArgv
	// ByLock may name a session that is open but not on screen.
	ByLock
	// ByMemory is the program's own word, as ca last saw it.
	ByMemory
	// ByOwnWord is the program's own word now.
	ByOwnWord
)

// Shown is the answer to "which session is on screen?".
type Shown struct {
	// Session is "" if the evidence is missing or conflicts.
	Session string
	Rank    Rank
	// Evidence is why it is that one, or why that cannot be said.
	Evidence string
	// Since is when it came on screen, if that is known.
	Since time.Time
	// Changing is true while the program starts, switches or exits.
	Changing bool
	// Untouched is true while it is only the session that the process was started
	// with: nobody has prompted it or switched to it.
	Untouched bool
	// Missing is true if the session's files are gone.
	Missing bool
}

// Settled reports whether the session on screen is known, whole and staying.
func (s Shown) Settled() bool { return s.Session != "" && !s.Changing && !s.Missing }

// Activity is what one session is doing. The zero value is idle.
type Activity struct {
	// Turn is true while the main conversation works. TurnID is its latest's.
	Turn   bool
	TurnID string
	// Lapse, unless 0, says that the turn may be over with nothing written to
	// say so. It is over once the records have been silent for this long, and the
	// screen shows no work.
	Lapse time.Duration
	// Subagents are the ids of those at work.
	Subagents []string
	// Shell is true if the program says that it has a command in the background.
	Shell bool
	// Dialog is the kind of the open dialog, or "", and DialogID tells it from the next.
	Dialog   api.DialogKind
	DialogID string
	// Outcome is the turn's if nothing more comes of it, and "" before the first.
	Outcome api.TurnOutcome
	// Since is when the present state began, and Last is the latest record.
	// Both are zero if there has been none.
	Since, Last time.Time
	// Active is the latest record of the conversation itself, which a stop or a
	// start is not.
	Active time.Time
}

// Other is a session that is open but not on screen.
type Other struct {
	Session  string
	Activity Activity
	Err      error
}

// Event is something that happened in the main conversation.
type Event struct {
	Kind EventKind
	// Text is a prompt's, a reply's or a failure's.
	Text string
	// Error is a failure in the model's own words, as a Turn has it.
	Error string
	// The rest describe a prompt. NewTurn is false if it steers or continues a
	// turn. FromRest is true if no subagent was working either. Automatic is
	// true if the program wrote it, and not a person.
	NewTurn, FromRest, Automatic bool
	// Before is the outcome of the turn before that prompt.
	Before api.TurnOutcome
}

// EventKind is a kind of event.
type EventKind int

// The kinds of event.
const (
	Prompted EventKind = iota
	// Replied may be followed by other replies. The last is the turn's answer.
	Replied
	// Failed may be followed by a reply, if the program tries again.
	Failed
)
