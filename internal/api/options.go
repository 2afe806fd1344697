package api

import (
	"errors"
	"time"
	"unicode/utf8"
)

// Launch is what a user may add to a start.
type Launch struct {
	// Program, unless empty, is the one that the agent must run. A new agent keeps it.
	Program string
	// Dir is the workspace of a new agent, as an absolute path.
	Dir string
	// Flags, unless nil, replace the agent's own flags for its program.
	Flags []string
	// Fresh starts it on a new session, and Session on the one with that id or
	// unique prefix. Either outranks its pin.
	Fresh   bool
	Session string
	// Worktree gives a new agent a git worktree of the repository at Dir. Its Branch is
	// the agent's name, unless that is given.
	Worktree bool
	Branch   string
	// SkipMoved leaves an agent that is on another machine, where a launch would fail.
	SkipMoved bool
	// Offer asks whether to leave a large session for a fresh one.
	Offer bool
}

func (l *Launch) folders() []*string { return []*string{&l.Dir} }

// Roll is how to restart running agents one after another.
type Roll struct {
	// Outdated leaves out those whose program and host are the ones installed.
	Outdated bool
	// WhenIdle waits for busy agents, for up to Timeout unless that is 0. Those that
	// are busy then are left, or with Force restarted.
	WhenIdle bool
	Timeout  time.Duration
	Force    bool
	// Flags, unless nil, replace each agent's own.
	Flags []string
	// Progress, if set, is shown where every agent stands, after each change.
	Progress func([]Outcome) `json:"-"`
}

// The Results that an agent passes through in a Roll. The Detail of RollWaiting is what
// is in the way.
const (
	RollQueued     = "queued"
	RollWaiting    = "waiting"
	RollRestarting = "restarting"
	// RollNotTried is final, for an agent that a halted roll never came to.
	RollNotTried = "not tried"
)

// Fork is where the copy of an agent is to work. By default that is where the first does.
type Fork struct {
	// Dir, Worktree and Branch are as in a Launch.
	Dir      string
	Worktree bool
	Branch   string
}

// Forking is the new agent of a fork: its name, and its place.
type Forking struct {
	To   string
	Fork Fork
}

func (f *Forking) folders() []*string       { return []*string{&f.Fork.Dir} }
func (f *Forking) prepare(on Machine) error { return on.trimAddress(&f.To) }

// Renaming is an agent's new name.
type Renaming struct {
	To    string
	Force bool
}

func (r *Renaming) prepare(on Machine) error { return on.trimAddress(&r.To) }

// Relocation is an agent's new workspace, on the same machine.
type Relocation struct {
	To    string
	Force bool
}

func (r *Relocation) folders() []*string { return []*string{&r.To} }

// Forgotten is what is left of an agent that was forgotten.
type Forgotten struct {
	// Removal is the shell command that removes the worktree that ca made for it. It is
	// empty if there is none, or another agent works there.
	Removal string
}

// Renewal is how to move an agent to a fresh session.
type Renewal struct {
	// CarryOver opens it with a prompt that points at the old one's notes.
	CarryOver bool
	Force     bool
}

// MaxMessage is the most bytes that one send takes.
const MaxMessage = 1 << 20

// CheckText passes a text that can be typed into a program.
func CheckText(text string) error {
	switch {
	case len(text) > MaxMessage:
		return errors.New("the text is over 1 MB; put it in a file, and send the file's path")
	case !utf8.ValidString(text):
		return errors.New("the text is not UTF-8; convert it first, as with iconv")
	}
	return nil
}

// Message is something to say to an agent.
type Message struct {
	Text string
	// Command sends Text as a slash command. Otherwise it is only ever text.
	Command bool
	// Wait also waits for the turn to end, and returns its final reply.
	Wait bool
	// Now steers a turn that is under way, and goes ahead of sends that wait.
	Now bool
	// NoStart fails if the agent is stopped, or stops before it takes the message.
	NoStart bool
	// Arrived, if set, is told as soon as the program has taken it.
	Arrived func(Sent) `json:"-"`
}

func (m *Message) prepare(to Machine) error { return to.checkText(m.Text) }

// Sent is a message that the program has taken.
type Sent struct {
	Name string `json:"name"`
	// Machine is set once any machine is configured.
	Machine string `json:"machine,omitempty"`
	Session string `json:"session"`
	Reply   string `json:"reply"`
	// Pending is true if the program holds it for the turn's next step, and so has
	// not recorded it yet.
	Pending bool `json:"pending"`
}

// Resumption is how to bring agents back.
type Resumption struct {
	// AtLogin leaves drained agents drained, and waits for drives.
	AtLogin bool
	// Trust answers folder trust for folders that were just migrated to.
	Trust bool
}

// Awaiting is what a wait is for.
type Awaiting struct {
	// Targets are states, with commas between.
	Targets string
	// AnyOne ends the wait as soon as one agent is in a target.
	AnyOne bool
}

// Reading is how to read the journal.
type Reading struct {
	Since  time.Time
	Follow bool
}
