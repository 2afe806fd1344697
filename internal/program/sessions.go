package program

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/recipe"
)

// Sessions is the conversations in a program's home.
type Sessions interface {
	// Dir is the folder that holds them all.
	Dir() string
	// NewID returns the id for a session that does not exist yet.
	NewID() string
	// FirstID returns the id for an agent's first session, or "" if the program chooses it.
	FirstID(agent string) string
	Has(id string) bool
	// InFolders returns the sessions that are recorded in any of the folders.
	InFolders(dirs []string) (map[string]Info, error)
	// List returns the id of every session.
	List() ([]string, error)
	// Size is that of a session's transcript, and 0 if it has no history.
	Size(id string) int64
	// Unprompted reports whether a session is known never to have had a prompt.
	Unprompted(id string) bool
	Info(id string) (Info, error)
	// Title is Info's, or "".
	Title(id string) string
	// LastActivity is as Activity.Active, and zero if there has been none.
	LastActivity(id string) time.Time
	// Remembered returns the settings that a session has recorded since a time.
	Remembered(id string, since time.Time) recipe.Settings
	// CarryOverPrompt tells a fresh session where an old one left its notes.
	CarryOverPrompt(old string) string
	// Fork adds the session to, as a copy of from that works in dir. The copy appears
	// whole or not at all, and from, which may be open, is only read. It returns the
	// duties that the copy has been freed of, so that none is done twice.
	Fork(ctx context.Context, from, to, dir string) (Duties, error)

	// Files returns all that another machine needs in order to resume a session, without its
	// locks. Its own transcript is last.
	Files(id string) ([]File, error)
	// PlaceFor returns where one of those belongs in this home, for a session that is to work in dir.
	PlaceFor(f File, id, dir string) string

	// LastTurn reads the end of a session. Like the next two, it takes constant memory. The texts are
	// whole only if asked for, since they may be megabytes.
	LastTurn(id string, whole bool) Turn
	// Transcript returns a reader of a span. Finding its start costs no more than reading it.
	Transcript(id string, span api.Span) Transcript
	// Search visits what matches in the sessions, in order, and uses every core.
	Search(ctx context.Context, ids []string, q *Query, visit func(api.Said) error) error

	// Claims returns who has a session open without showing it, and its locks
	// that mean nothing. running are the known instances, by innermost pid.
	Claims(id string, running Running) ([]Claim, []StaleLock, error)
}

// Locker is for Sessions whose locks outlast their holders.
type Locker interface {
	// LockLeftBy returns the lock that a process that has ended left on a session.
	LockLeftBy(pid int, id string) (StaleLock, bool)
	Unlock(StaleLock) error
}

// Rememberer is for Sessions that tell what a process that is gone had on screen at the end.
type Rememberer interface {
	// LastShown also returns the folder that it was working in.
	LastShown(Trace) (shown Shown, dir string)
}

// Ever is the time since which a session has recorded all that it has.
var Ever time.Time

// File is one of a session's.
type File struct {
	// Path is relative to the home.
	Path string
	// Transcript, unless empty, is the session whose transcript it is.
	Transcript string
}

// Info describes a session.
type Info struct {
	Cwd, Title string
	// Folder is the one that InFolders has found it in, as that was spelled.
	Folder string
	// Client is the app that made it, or "" for the program itself.
	Client    string
	Summaries int
	Updated   time.Time
}

// Running is the instances on a machine.
type Running struct {
	// ByPID has each by its innermost pid. Servers are those with no screen.
	ByPID   map[int]*Instance
	Servers []*Instance
	// Holding are the pids that are known to have the session open. Their claims
	// may be left out.
	Holding []int
}

// Claim is a live process's hold on a session.
type Claim struct {
	proc.ID
	// Label is as for an Instance.
	Label, Evidence string
}

// StaleLock is a lock whose pid is dead or is now another process's.
type StaleLock struct {
	PID            int
	Path, Evidence string
}

// Repairer is for Sessions whose files can be checked and mended.
type Repairer interface {
	// Check reads a whole session, in constant memory, and changes nothing.
	Check(id string, opts CheckOptions) (api.Checkup, error)
	// Repair mends what Check finds, after copying the files into the folder
	// backup. Nobody may hold the session: unheld is asked again at the last moment.
	Repair(id string, opts CheckOptions, backup string, unheld func() error) (api.Checkup, error)
}

// CheckOptions is what is known of a session besides its files.
type CheckOptions struct {
	// Held is true if a live process may be part-way through writing a line.
	Held bool
	// Refusal is what the program said when it failed to load the session, at
	// RefusedAt. It may name a line whose fault lies in a field unknown to ca.
	Refusal   string
	RefusedAt time.Time
}

// Expirer is for Sessions that the program deletes once they have been left alone.
type Expirer interface {
	// Expires returns when, and how a user keeps the session. The time is zero for one that
	// has nothing to lose.
	Expires(id string) (at time.Time, remedy string)
}

// Forwarder is for Sessions that the program can leave for a copy without that being seen.
type Forwarder interface {
	// Successor returns the session in which a conversation has gone on, or "".
	Successor(id string) string
}

// Anchored is for Sessions that go back to a folder by themselves, wherever they are resumed.
type Anchored interface {
	// Anchor returns the zero value for a session that has none, or whose folder is gone.
	Anchor(id string) Anchor
}

// Anchor is a folder that a session has entered, and the one that it came From.
type Anchor struct{ Dir, From string }

// AnchorOf returns a session's, if its program has such things.
func AnchorOf(sessions Sessions, id string) Anchor {
	if anchored, hasAnchors := sessions.(Anchored); hasAnchors && id != "" {
		return anchored.Anchor(id)
	}
	return Anchor{}
}

// ProjectDir returns the folder whose settings bind a session that works in dir.
func ProjectDir(sessions Sessions, id, dir string) string {
	if a := AnchorOf(sessions, id); a.Dir != "" && files.Same(a.Dir, dir) && files.CheckDir(a.From) == nil {
		return a.From
	}
	return dir
}

// SharedStore is for Sessions that share a database, which one process can keep
// from all the others.
type SharedStore interface {
	Store() string
	// StoreWriter reports whether it is locked for writing now, and by which pid
	// if the system tells. It takes no lock itself.
	StoreWriter() (pid int, locked bool)
}

// ParseID returns the lower-case form of a session id.
func ParseID(text string) (string, bool) {
	const idLength = 36
	// uuid also takes braces and URNs, which no program does.
	if len(text) != idLength || uuid.Validate(text) != nil {
		return "", false
	}
	return strings.ToLower(text), true
}

// Turn is how a session's last turn stands. It is the zero value if there was none.
type Turn struct {
	// Outcome is the turn's if nothing more comes of it. ID and Time are those of
	// the record that says so.
	Outcome api.TurnOutcome
	ID      string
	Time    time.Time
	// Error is what ended it, if one did.
	Error string
	// Reply is the latest one, which may be an earlier turn's.
	Reply api.Said
}

// Transcript reads one session as it grows.
type Transcript interface {
	// Read visits what it has not visited before, until visit fails.
	Read(visit func(api.Said) error) error
}
