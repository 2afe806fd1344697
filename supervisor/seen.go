package supervisor

import (
	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// MarkRead notes that the user has seen the result with that id.
func (s *Supervisor) MarkRead(name, result string) error { return s.fleet.MarkRead(name, result) }

// markRead is for a command that has shown the user how a turn ended, and that a
// failure to note it must not fail.
func (s *Supervisor) markRead(name string, turn program.Turn) {
	s.fleet.Debug.Error(name, "marking its result as read", s.MarkRead(name, turn.ID))
}

// markCutShort is for a command by which the user may have ended the turn. That is
// no news to them.
func (s *Supervisor) markCutShort(a *fleet.Agent) {
	if turn := a.LastTurn(false); turn.Outcome == api.TurnInterrupted {
		s.markRead(a.Name, turn)
	}
}
