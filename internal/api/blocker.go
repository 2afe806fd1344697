package api

import (
	"fmt"
	"slices"
	"strings"

	"ca/internal/render"
)

// BlockerKind is a kind of thing that ending a program, or typing into it,
// could harm.
type BlockerKind string

// The kinds of blocker.
const (
	Turn     BlockerKind = "turn"
	Subagent BlockerKind = "subagent"
	Dialog   BlockerKind = "dialog"
	Shell    BlockerKind = "shell"
	Draft    BlockerKind = "draft"
	Typing   BlockerKind = "typing"
	// Unseen is whatever keeps the others from being ruled out.
	Unseen BlockerKind = "unseen"
)

// The kinds that stop only sleep, since it would strand them or might not end.
const (
	Viewer      BlockerKind = "viewer"
	Schedule    BlockerKind = "schedule"
	OpenSession BlockerKind = "open session"
	Remote      BlockerKind = "remote"
	Mailbox     BlockerKind = "mailbox"
	KeepAlive   BlockerKind = "keep-alive"
	LargeLog    BlockerKind = "large log"
)

// Blocker is one thing in the way. Two are equal if they are the same thing, so
// accepting the loss of one turn is not accepting the loss of the next.
type Blocker struct {
	Kind BlockerKind `json:"kind"`
	// Detail is a dialog's kind, where a draft is, what cannot be seen, what is
	// scheduled, the id of an open session, or the size of a log.
	Detail string `json:"detail,omitempty"`
	// ID tells one turn, dialog or subagent from another.
	ID string `json:"id,omitempty"`
	// PID is a shell's.
	PID int `json:"pid,omitempty"`
	// Session is set if it is in an open session that is not on screen.
	Session string `json:"session,omitempty"`
	// Second is set if it is in a second process of the agent's, and is its pid.
	Second int `json:"second,omitempty"`
}

// Where a draft can be.
const (
	InBox   = "in the input box"
	Stashed = "stashed"
)

// Word sums the blocker up as Other.Busy does.
func (b Blocker) Word() string {
	switch b.Kind {
	case Dialog:
		return string(Waiting)
	case Draft:
		return "holding a stashed draft"
	case Unseen:
		return "unreadable"
	}
	return string(Working)
}

func (b Blocker) String() string {
	if pid := b.Second; pid != 0 {
		b.Second = 0
		return fmt.Sprintf("in its second process, pid %d, %s", pid, b.String())
	}
	if b.Session != "" {
		return fmt.Sprintf("its other open session %s is %s", render.Short(b.Session), b.Word())
	}
	switch b.Kind {
	case Turn:
		return "a turn is under way"
	case Subagent:
		return "a subagent is working"
	case Dialog:
		return "it is waiting at a dialog (" + b.Detail + ")"
	case Shell:
		if b.PID == 0 {
			return "a background shell is running"
		}
		return fmt.Sprintf("a background shell is running (pid %d)", b.PID)
	case Draft:
		return "a draft is " + b.Detail
	case Typing:
		return "someone has just typed in its tmux session"
	case Viewer:
		return "someone is viewing it"
	case Schedule:
		return "it has " + b.Detail
	case OpenSession:
		return "it has another session open (" + render.Short(b.Detail) + ")"
	case Remote:
		return "remote control is on"
	case Mailbox, KeepAlive:
		return string(b.Kind) + " is on"
	case LargeLog:
		return "its log of " + b.Detail + " is past session_warn_mb, so it may not wake"
	}
	return b.Detail
}

// Blockers is everything in the way of an act. With none, the act is safe.
type Blockers []Blocker

// String words the first of each kind in each place.
func (all Blockers) String() string {
	var parts []string
	worded := map[Blocker]bool{}
	for _, b := range all {
		place := b
		place.ID, place.PID = "", 0
		if !worded[place] && !slices.Contains(parts, b.String()) {
			worded[place], parts = true, append(parts, b.String())
		}
	}
	return strings.Join(parts, ", and ")
}
