package state

import (
	"time"

	"ca/internal/files"
	"ca/internal/proc"
)

// Phase is how far a host has got.
type Phase string

// The phases. A host that is killed leaves whichever it was in.
const (
	Starting Phase = "starting" // first start, or a restart after a crash
	Running  Phase = "running"
	Exited   Phase = "exited"  // the user left Copilot on purpose
	Stopped  Phase = "stopped" // the host was told to end Copilot, and has
	Failed   Phase = "failed"  // the first start did not come up
	Crashed  Phase = "crashed" // it kept dying, and the host gave up
)

// Run describes an agent's latest Copilot. The host writes it, so that it
// never waits for the agent's lock; for an adopted Copilot, whoever adopts it
// does. Readers take it as a hint and check the processes themselves.
type Run struct {
	header
	// Boot is the boot in which the two IDs mean something.
	Boot string  `json:"boot,omitempty"`
	Host proc.ID `json:"host,omitzero"`
	Live proc.ID `json:"live,omitzero"`
	// Log is the live Copilot's process log.
	Log string `json:"log,omitempty"`
	// Session is the one last seen on screen, and pinned.
	Session string    `json:"session,omitempty"`
	Phase   Phase     `json:"phase"`
	At      time.Time `json:"at"`
	// Tried is the session that the host last started Copilot on.
	Tried string `json:"tried,omitempty"`
	// Error is Copilot's own last words, in the phases Failed and Crashed.
	Error string `json:"error,omitempty"`
}

// RunDir returns the folder for run files and hand-over pipes.
func (d Dir) RunDir() string { return string(d) + "/run" }

func (d Dir) runPath(name string) string { return d.RunDir() + "/" + name + ".json" }

// Run loads an agent's run file. A missing or unreadable one is empty.
func (d Dir) Run(name string) Run {
	var r Run
	if load(d.runPath(name), &r) != nil {
		return Run{}
	}
	if r.Boot != proc.Boot() {
		r.Host, r.Live = proc.ID{}, proc.ID{}
	}
	return r
}

// SaveRun stores an agent's run file.
func (d Dir) SaveRun(name string, r Run) error {
	r.Boot, r.At = proc.Boot(), time.Now()
	return save(d.runPath(name), &r)
}

// RemoveRun drops an agent's run file.
func (d Dir) RemoveRun(name string) error { return files.Remove(d.runPath(name)) }
