// Package resolver decides which Copilot session is an agent's.
package resolver

import (
	"ca/internal/pins"
	"ca/internal/program/copilot"
)

// Store is the pins and sessions under one $COPILOT_HOME.
type Store string

// The values that a Store takes and returns.
type (
	// Agent is what ranking needs to know of an agent.
	Agent = pins.Agent
	// Candidate is a session recorded in an agent's workspace.
	Candidate = pins.Candidate
	// PinError is a pin that cannot be read.
	PinError = pins.PinError
)

func (s Store) pins() pins.Store {
	p := copilot.Program(s)
	return pins.Store{Dir: p.PinDir(), Sessions: p.Sessions()}
}

// PinPath returns the file that holds an agent's pin.
func (s Store) PinPath(agent string) string { return s.pins().PinPath(agent) }

// Pin returns an agent's pin, or "" if it has none. A file that is not one id is an error.
func (s Store) Pin(agent string) (string, error) { return s.pins().Pin(agent) }

// SetPin stores a pin durably.
func (s Store) SetPin(agent, session string) error { return s.pins().SetPin(agent, session) }

// Pinned returns the agents that have a pin file.
func (s Store) Pinned() ([]string, error) { return s.pins().Pinned() }

// Expand turns an id, or a prefix that only one session has, into the id.
func (s Store) Expand(prefix string) (string, error) { return s.pins().Expand(prefix) }

// Choose returns the session for an agent that has no pin, and the reason.
func (s Store) Choose(a Agent) (session, reason string, err error) { return s.pins().Choose(a) }

// Rank lists an agent's sessions, best first, and the excluded ones last.
func (s Store) Rank(a Agent) ([]Candidate, error) { return s.pins().Rank(a) }

// Retire adds a session to a workspace's retired list, which the shell launcher reads too,
// so that ranking never chooses it again.
func Retire(workspace, session string) error { return pins.Retire(workspace, session) }
