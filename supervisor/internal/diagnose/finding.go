// Package diagnose turns what was observed into findings, each with its fix.
// It is pure: it reads nothing and signals nothing.
package diagnose

import (
	"fmt"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// The kinds.
const (
	Stacked      api.FindingKind = "stacked"
	Duplicate    api.FindingKind = "duplicate"
	Detached     api.FindingKind = "detached"
	Leftover     api.FindingKind = "leftover"
	PinDrift     api.FindingKind = "pin-drift"
	PinMissing   api.FindingKind = "pin-missing"
	PinInvalid   api.FindingKind = "pin-invalid"
	PinShared    api.FindingKind = "pin-shared"
	StaleLock    api.FindingKind = "stale-lock"
	Held         api.FindingKind = "held"
	Damaged      api.FindingKind = "damaged"
	StoreLocked  api.FindingKind = "store-locked"
	Oversized    api.FindingKind = "oversized"
	Outdated     api.FindingKind = "outdated"
	Unfinished   api.FindingKind = "unfinished"
	OnHold       api.FindingKind = "on-hold"
	DiskFull     api.FindingKind = "disk-full"
	Expiring     api.FindingKind = "expiring"
	Dormant      api.FindingKind = "dormant"
	Workspace    api.FindingKind = "workspace"
	Down         api.FindingKind = "down"
	Setup        api.FindingKind = "setup"
	SocketLost   api.FindingKind = "socket-lost"
	TmuxUpgraded api.FindingKind = "tmux-upgraded"
)

// Finding is an api.Finding with the means to fix it.
type Finding struct {
	Kind     api.FindingKind
	Severity api.Severity
	// Agent and Session are empty where they do not apply.
	Agent, Session string
	// PIDs are the processes at fault, and never the live one.
	PIDs     []int
	Evidence string
	// Action is what a fix does or did, or what the user can do.
	Action  string
	Outcome api.Resolution
	Fix     Fix
}

// Op is a kind of fix.
type Op int

// The fixes. None is for a finding that is only reported.
const (
	None Op = iota
	// SetPin pins the finding's Session.
	SetPin
	// Reap kills what is above Stack's live process, outermost first.
	Reap
	// Replace ends the agent's stack and starts it again under a host.
	Replace
	// EndStack ends Stack, which is not the live one.
	EndStack
	// EndProcesses ends Targets.
	EndProcesses
	// Unlock removes Lock.
	Unlock
	// RemakeSocket has the tmux server make its socket again. It is no agent's fix:
	// a sweep makes it before it looks at any.
	RemakeSocket
)

// Fix is how to put a finding right.
type Fix struct {
	Op      Op
	Stack   *fleet.Stack
	Targets []proc.ID
	Lock    program.StaleLock
	// Wait is why it is not safe yet, and "" if it is.
	Wait string
}

// Plain returns the finding as commands see it.
func (f Finding) Plain() api.Finding {
	return api.Finding{
		Kind: f.Kind, Severity: f.Severity, Agent: api.OrNull(f.Agent), Session: api.OrNull(f.Session), PIDs: append([]int{}, f.PIDs...),
		Evidence: f.Evidence, Action: f.Action, Outcome: f.Outcome, Fixable: f.Fix.Op != None, Wait: f.Fix.Wait,
	}
}

// Key is the same for a finding and its repeat in a later look.
func (f Finding) Key() string { return fmt.Sprint(f.Agent, f.Kind, f.Session, f.PIDs) }

// Report returns a fault that has no fix.
func Report(kind api.FindingKind, evidence, action string) Finding {
	return Finding{Kind: kind, Severity: api.Fault, Evidence: evidence, Action: action, Outcome: api.Reported}
}

// Hold returns the finding for a hold. One that the user has asked for, or that any start lifts, is only a note.
func Hold(h api.Hold) Finding {
	f := Report(Unfinished, h.Cause, h.Remedy)
	switch h.Kind {
	case api.HoldDrain, api.HoldFence, api.HoldSetup:
		f.Kind, f.Severity = OnHold, api.Note
	case api.HoldUnreadable:
		f.Kind = Setup
	default:
		f.Action = "unless that command is still running, " + h.Remedy
	}
	return f
}
