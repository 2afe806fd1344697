package state

import (
	"ca/internal/files"
	"ca/internal/proc"
)

// Relaunch is a `ca restart` or a `ca new`.
type Relaunch struct {
	// Fresh is true for `ca new`, and CarryOver and Force are its flags.
	Fresh     bool `json:"fresh,omitempty"`
	CarryOver bool `json:"carry_over,omitempty"`
	Force     bool `json:"force,omitempty"`
	// Flags, unless null, replace the agent's own.
	Flags []string `json:"flags"`
}

// Scheduled is a request that an agent has made of itself. A helper carries it
// out, unless a later one has taken its place.
type Scheduled struct {
	header
	Relaunch
	// Live and Session are the program that asked. It lapses if either changes.
	Live    proc.ID `json:"live"`
	Session string  `json:"session"`
	Helper  proc.ID `json:"helper"`
}

func (*Scheduled) format() int { return 1 }

// Command returns the command that was run.
func (r Relaunch) Command() string {
	if r.Fresh {
		return "ca new"
	}
	return "ca restart"
}

func (d Dir) scheduledPath(name string) string { return d.RunDir() + "/" + name + ".scheduled" }

// Scheduled returns what is scheduled for an agent, if its helper still runs.
func (d Dir) Scheduled(name string) (Scheduled, bool) {
	var s Scheduled
	err := load(d.scheduledPath(name), &s)
	return s, err == nil && s.Helper.PID != 0 && s.Helper.Alive()
}

// Schedule stores s in place of anything scheduled before.
func (d Dir) Schedule(name string, s Scheduled) error {
	return saveWith(files.WriteCache, d.scheduledPath(name), &s)
}
