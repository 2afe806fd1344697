// Package diagnose turns what was observed into findings, each with its fix.
// It is pure: it reads nothing and signals nothing.
package diagnose

import (
	"fmt"

	"ca/internal/advice"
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
	api.Finding
	Fix Fix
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
}

// Plain returns the finding as commands see it.
func (f Finding) Plain() api.Finding {
	f.PIDs, f.Advice = append([]int{}, f.PIDs...), append([]advice.Command{}, f.Advice...)
	f.Fixable = f.Fix.Op != None
	return f.Finding
}

// Key is the same for a finding and its repeat in a later look.
func (f Finding) Key() string { return fmt.Sprint(f.Agent, f.Kind, f.Session, f.PIDs) }

// Report returns a fault that has no fix. Its action is a format, whose arguments may be commands.
func Report(kind api.FindingKind, evidence, action string, args ...any) Finding {
	f := Finding{Finding: api.Finding{Kind: kind, Severity: api.Fault, Evidence: evidence, Outcome: api.Reported}}
	f.advise(action, args...)
	return f
}

// Note is Report for what is only worth knowing.
func Note(kind api.FindingKind, evidence, action string, args ...any) Finding {
	f := Report(kind, evidence, action, args...)
	f.Severity = api.Note
	return f
}

// advise replaces the action, and keeps the commands among the arguments.
func (f *Finding) advise(action string, args ...any) {
	f.Action, f.Advice = fmt.Sprintf(action, args...), advice.In(args...)
}

// about returns the finding with the session that it concerns, and the processes at fault.
func (f Finding) about(session string, pids ...int) Finding {
	f.Session, f.PIDs = api.OrNull(session), pids
	return f
}

// Hold returns the finding for a hold. One that the user has asked for, or that any start lifts, is only a note.
func Hold(h api.Hold) Finding {
	f := Report(Unfinished, h.Cause, "%s", h.Remedy)
	f.Advice = h.Advice()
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
