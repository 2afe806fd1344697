package core

import (
	"os"
	"slices"
	"sync"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program/registry"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
)

// Caller is what runs this command: a person, a hook, or an agent's own tool.
type Caller struct {
	core *Core
	// bounds are found at the first call of Bounds.
	bounds     *api.Bounds
	boundsOnce sync.Once
}

func isBelow(ancestor proc.ID, table *proc.Table) bool {
	self, _ := table.Get(os.Getpid())
	return slices.Contains(proc.IDs(table.Ancestors(self)), ancestor)
}

// RunsUnder reports whether this command runs under the agent's own program, which
// is then busy for as long as the command lasts.
func RunsUnder(a *fleet.Agent, table *proc.Table) bool {
	return a.Live != nil && isBelow(a.Live.Inner().ID, table)
}

// RanBy is RunsUnder for a caller that has no table.
func RanBy(a *fleet.Agent) bool {
	table, err := proc.Read()
	return err == nil && RunsUnder(a, table)
}

// InHook reports whether one of the user's hooks runs this command.
func (c *Caller) InHook() bool {
	return c.core.Env().Get(hooks.EventVariable) != ""
}

// InAgent reports whether some agent's tool or MCP server runs this command.
func (c *Caller) InAgent() bool {
	return registry.OriginOf(c.core.Env()).Session != ""
}

// IsOwnDoing is RanBy that also knows a command which the agent has detached. The
// user's hooks are the user's.
func (c *Caller) IsOwnDoing(a *fleet.Agent) bool {
	table, err := proc.Read()
	return err == nil && c.isOwnDoingIn(a, table)
}

func (c *Caller) isOwnDoingIn(a *fleet.Agent, table *proc.Table) bool {
	env := c.core.Env()
	origin := a.Home.Marks.Origin(env)
	if origin.Session != "" && (a.Owns(origin.Session) || env.Get(fleet.AgentVariable) == a.Name) {
		return true
	}
	// On Linux a host adopts whatever loses its parent.
	adopted := a.Hosted() && isBelow(a.Host.ID, table) && !c.InHook()
	return adopted || RunsUnder(a, table)
}
