package api

import (
	"fmt"
	"time"
)

// Pin is the session that an agent starts on.
type Pin struct {
	Name string `json:"name"`
	// Machine is set once any machine is configured.
	Machine string `json:"machine,omitempty"`
	Pin     OrNull `json:"pin"`
}

// Session is one line of `ca sessions`.
type Session struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Summaries int       `json:"summary_count"`
	Updated   time.Time `json:"updated_at"`
	// Excluded says why ranking would not choose it, and is empty if it may.
	Excluded string `json:"excluded"`
	Pinned   bool   `json:"pinned"`
	Bytes    int64  `json:"bytes"`
}

// Use is who has a session open.
type Use struct {
	Session  string   `json:"session"`
	Holders  []Holder `json:"holders"`
	PinnedBy []string `json:"pinned_by"`
	// StaleLocks are the pids in locks that mean nothing, and StaleEvidence
	// says why for each.
	StaleLocks    []int    `json:"stale_locks"`
	StaleEvidence []string `json:"stale_evidence,omitempty"`
}

// Holder is a live process that has a session open.
type Holder struct {
	PID     int    `json:"pid"`
	Program string `json:"program"`
	// Agent is the agent in whose pane it runs, or "".
	Agent    string `json:"agent"`
	Evidence string `json:"evidence"`
}

func (h Holder) String() string {
	if h.Agent != "" {
		return fmt.Sprintf("pid %d (%s, agent %s)", h.PID, h.Program, h.Agent)
	}
	return fmt.Sprintf("pid %d (%s)", h.PID, h.Program)
}

// Damage is one thing that would make a program refuse a session.
type Damage struct {
	File string `json:"file"`
	// Line is 0 when the whole file is at fault.
	Line    int    `json:"line"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

func (d Damage) String() string {
	if d.Line == 0 {
		return d.File + ": " + d.Problem
	}
	return fmt.Sprintf("%s line %d: %s", d.File, d.Line, d.Problem)
}

// Checkup is the damage found in a session.
type Checkup struct {
	// Damage holds the first hundred of Total.
	Damage []Damage `json:"damage"`
	Total  int      `json:"total"`
}

// Repaired is what a repair found in a session.
type Repaired struct {
	Session string `json:"session"`
	Checkup
	// Backup is the folder with the files as they were, or "" if none changed.
	Backup string `json:"backup"`
}
