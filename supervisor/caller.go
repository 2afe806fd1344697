package supervisor

import (
	"os"
	"slices"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/program/registry"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
)

// Whether this command is an agent's own doing.

func isBelow(ancestor proc.ID, table *proc.Table) bool {
	self, _ := table.Get(os.Getpid())
	return slices.Contains(proc.IDs(table.Ancestors(self)), ancestor)
}

// runsUnder reports whether this command runs under the agent's own program, which
// is then busy for as long as the command lasts.
func runsUnder(a *fleet.Agent, table *proc.Table) bool {
	return a.Live != nil && isBelow(a.Live.Inner().ID, table)
}

// ranBy is runsUnder for a caller that has no table.
func ranBy(a *fleet.Agent) bool {
	table, err := proc.Read()
	return err == nil && runsUnder(a, table)
}

// inHook reports whether one of the user's hooks runs this command.
func (s *Supervisor) inHook() bool {
	return environ.List(s.fleet.Config.Environ()).Get(hooks.EventVariable) != ""
}

// inAgent reports whether some agent's tool or MCP server runs this command.
func (s *Supervisor) inAgent() bool {
	return registry.OriginOf(s.fleet.Config.Environ()).Session != ""
}

// isOwnDoing is ranBy that also knows a command which the agent has detached. The
// user's hooks are the user's.
func (s *Supervisor) isOwnDoing(a *fleet.Agent) bool {
	table, err := proc.Read()
	return err == nil && s.isOwnDoingIn(a, table)
}

func (s *Supervisor) isOwnDoingIn(a *fleet.Agent, table *proc.Table) bool {
	env := environ.List(s.fleet.Config.Environ())
	if origin := a.Home.OriginOf(env); origin.Session != "" && (a.Owns(origin.Session) || env.Get(fleet.AgentVariable) == a.Name) {
		return true
	}
	// On Linux a host adopts whatever loses its parent.
	adopted := a.Hosted() && isBelow(a.Host.ID, table) && !s.inHook()
	return adopted || runsUnder(a, table)
}
