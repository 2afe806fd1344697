// Package journal records what ca did and saw, as JSON Lines.
package journal

import (
	"encoding/json"
	"time"

	"ca/internal/debuglog"
	"ca/internal/files"
)

// Kind is what an entry is about.
type Kind string

// The kinds of entry.
const (
	Start   Kind = "start"
	Exit    Kind = "exit"
	Crash   Kind = "crash"
	Pin     Kind = "pin"
	Reap    Kind = "reap" // a superseded process was killed
	Signal  Kind = "signal"
	State   Kind = "state"
	Hook    Kind = "hook"
	Unlock  Kind = "unlock" // a dead lock was removed
	Repair  Kind = "repair"
	Drain   Kind = "drain"
	Migrate Kind = "migrate"
	Forget  Kind = "forget"
	// Rename and Fork have the new agent as Agent, and the old one as Previous.
	Rename Kind = "rename"
	Fork   Kind = "fork"
	Move   Kind = "move"
	// Import is an agent that has come from an export, or from another machine.
	Import Kind = "import"
	// Answer and Interrupt are keys that ca pressed for the user.
	Answer    Kind = "answer"
	Interrupt Kind = "interrupt"
	// Scheduled is about a `ca new` or `ca restart` that an agent ran on itself.
	Scheduled Kind = "scheduled"
)

// Entry is one line of the journal.
type Entry struct {
	Time  time.Time `json:"time"`
	Agent string    `json:"agent"`
	// Machine is never stored. A reader of several machines' journals sets it.
	Machine string `json:"machine,omitempty"`
	Kind    Kind   `json:"kind"`
	Session string `json:"session,omitempty"`
	// Previous is the pin that a Pin entry replaced, or the agent that was renamed or forked.
	Previous string `json:"previous,omitempty"`
	State    string `json:"state,omitempty"`
	PID      int    `json:"pid,omitempty"`
	Signal   string `json:"signal,omitempty"`
	// Evidence is why.
	Evidence string `json:"evidence,omitempty"`
}

// Journal is the journal in one state folder.
type Journal struct {
	path string
	// maxSize is when the file is rotated. One earlier file is kept.
	maxSize int64
	debug   *debuglog.Log
}

// In returns the journal of a state folder.
func In(dir string) Journal {
	return Journal{dir + "/journal.jsonl", 8 << 20, debuglog.In(dir, false)}
}

func (j Journal) earlier() string { return files.Rotated(j.path) }

// Add appends an entry. It reports no error, because a full disk must not
// stop an agent from being supervised.
func (j Journal) Add(e Entry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time = e.Time.UTC()
	line, err := json.Marshal(e)
	if err == nil {
		err = files.Append(j.path, line, j.maxSize)
	}
	j.debug.Error(e.Agent, "writing the journal", err)
}
