package api

import "ca/internal/advice"

// Examination is one run of the doctor.
type Examination struct {
	// Agents are those to examine, and none means all.
	Agents []string
	// Fix repairs what is safe. Force lifts only the wait for idleness.
	Fix, Force bool
	// Deep reads every pinned session through for damage.
	Deep bool
	// Trees asks for the processes of each agent whose panes are at fault.
	Trees bool
}

// Report is what the doctor found.
type Report struct {
	Findings []Finding `json:"findings"`
	Examined int       `json:"examined"`
	// Trees are by agent, from before anything was fixed.
	Trees map[string][]Tree `json:"trees,omitempty"`
}

// FindingKind is what a finding is about. The diagnose package lists them.
type FindingKind string

// Severity says whether a finding makes doctor exit 3.
type Severity string

// The severities.
const (
	Fault Severity = "fault"
	Note  Severity = "note"
)

// Resolution is what came of a finding.
type Resolution string

// The resolutions.
const (
	Reported Resolution = "reported"
	Fixed    Resolution = "fixed"
	Deferred Resolution = "deferred"
	Failed   Resolution = "failed"
)

// Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Kind     FindingKind `json:"kind"`
	Severity Severity    `json:"severity"`
	Agent    OrNull      `json:"agent"`
	Session  OrNull      `json:"session"`
	// Machine is set once any machine is configured.
	Machine string `json:"machine,omitempty"`
	// PIDs are the processes at fault, and never the live one.
	PIDs     []int  `json:"pids"`
	Evidence string `json:"evidence"`
	// Action is what a fix does or did, or what the user can do. Advice has the commands in it, except
	// for those with a placeholder.
	Action  string           `json:"action"`
	Advice  []advice.Command `json:"advice"`
	Outcome Resolution       `json:"outcome"`
	// Fixable is true if --fix acts on it, and Wait is why it could not yet.
	Fixable bool   `json:"fixable"`
	Wait    string `json:"wait,omitempty"`
}

// Address is its agent's, or for a finding about a whole machine, that without the name.
func (f Finding) Address() string { return Address(string(f.Agent), f.Machine) }

// Remains reports whether a fault is still there.
func (f Finding) Remains() bool { return f.Severity == Fault && f.Outcome != Fixed }

// Noteworthy reports whether a quiet sweep speaks of it: a fault, or a fix.
func (f Finding) Noteworthy() bool { return f.Severity == Fault || f.Outcome != Reported }
