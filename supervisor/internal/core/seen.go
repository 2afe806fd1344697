package core

import (
	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// MarkShown is for a command that has shown the user how a turn ended, and that a
// failure to note it must not fail.
func (c *Core) MarkShown(name string, turn program.Turn) {
	c.Debug.Error(name, "marking its result as read", c.MarkRead(name, turn.ID))
}

// MarkCutShort is for a command by which the user may have ended the turn. That is
// no news to them.
func (c *Core) MarkCutShort(a *fleet.Agent) {
	if turn := a.LastTurn(false); turn.Outcome == api.TurnInterrupted {
		c.MarkShown(a.Name, turn)
	}
}
