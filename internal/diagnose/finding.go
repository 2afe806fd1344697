// Package diagnose turns what was observed into findings, each with its fix.
// It is pure: it reads nothing and signals nothing.
package diagnose

import (
	"encoding/json"
	"fmt"

	"ca/internal/fleet"
	"ca/internal/proc"
)

// Kind is what a finding is about.
type Kind string

// The kinds.
const (
	Stacked     Kind = "stacked"
	Duplicate   Kind = "duplicate"
	Detached    Kind = "detached"
	Leftover    Kind = "leftover"
	PinDrift    Kind = "pin-drift"
	PinMissing  Kind = "pin-missing"
	PinInvalid  Kind = "pin-invalid"
	PinShared   Kind = "pin-shared"
	StaleLock   Kind = "stale-lock"
	Held        Kind = "held"
	Damaged     Kind = "damaged"
	StoreLocked Kind = "store-locked"
	Oversized   Kind = "oversized"
	Workspace   Kind = "workspace"
	Down        Kind = "down"
	Setup       Kind = "setup"
)

// Severity says whether a finding makes doctor exit 3.
type Severity string

// The severities.
const (
	Fault Severity = "fault"
	Note  Severity = "note"
)

// Outcome is what came of a finding.
type Outcome string

// The outcomes.
const (
	Reported Outcome = "reported"
	Fixed    Outcome = "fixed"
	Deferred Outcome = "deferred"
	Failed   Outcome = "failed"
)

// Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Kind     Kind
	Severity Severity
	// Agent and Session are empty where they do not apply.
	Agent, Session string
	// PIDs are the processes at fault, and never the live one.
	PIDs     []int
	Evidence string
	// Action is what a fix does or did, or what the user can do.
	Action  string
	Outcome Outcome
	Fix     Fix
}

// Op is a kind of fix.
type Op int

// The fixes. None is for a finding that is only reported.
const (
	None Op = iota
	// SetPin pins the finding's Session.
	SetPin
	// Reap kills Targets, which are above Stack's live Copilot, outermost first.
	Reap
	// Replace ends the agent's stack and starts it again under a host.
	Replace
	// EndStack ends Stack, which is not the live one.
	EndStack
	// EndProcesses ends Targets.
	EndProcesses
	// Unlock removes Lock.
	Unlock
)

// Fix is how to put a finding right.
type Fix struct {
	Op      Op
	Stack   *fleet.Stack
	Targets []proc.ID
	Lock    fleet.StaleLock
	// Wait is why it is not safe yet, and "" if it is.
	Wait string
}

// Remains reports whether a fault is still there.
func (f Finding) Remains() bool { return f.Severity == Fault && f.Outcome != Fixed }

// Noteworthy reports whether a quiet sweep speaks of it: a fault, or a fix.
func (f Finding) Noteworthy() bool { return f.Severity == Fault || f.Outcome != Reported }

// Key is the same for a finding and its repeat in a later look.
func (f Finding) Key() string { return fmt.Sprint(f.Agent, f.Kind, f.Session, f.PIDs) }

// MarshalJSON gives the form in ca's contract.
func (f Finding) MarshalJSON() ([]byte, error) {
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	return json.Marshal(struct {
		Kind     Kind     `json:"kind"`
		Severity Severity `json:"severity"`
		Agent    *string  `json:"agent"`
		Session  *string  `json:"session"`
		PIDs     []int    `json:"pids"`
		Evidence string   `json:"evidence"`
		Action   string   `json:"action"`
		Outcome  Outcome  `json:"outcome"`
	}{f.Kind, f.Severity, orNull(f.Agent), orNull(f.Session), append([]int{}, f.PIDs...), f.Evidence, f.Action, f.Outcome})
}

// Report returns a fault that has no fix.
func Report(kind Kind, evidence, action string) Finding {
	return Finding{Kind: kind, Severity: Fault, Evidence: evidence, Action: action, Outcome: Reported}
}
