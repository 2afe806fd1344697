package core

import (
	"context"
	"os"
	"slices"
	"sync"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program/registry"
	"ca/internal/recipe"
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

// Three questions sound alike. InAgent asks whether any agent runs this command, by its variables.
// RunsUnder and IsCalledFrom ask whether a given agent waits for it. IsOwnDoing also counts a
// command that the agent has detached.

func isBelow(ancestor proc.ID, table *proc.Table) bool {
	self, _ := table.Get(os.Getpid())
	return slices.Contains(proc.IDs(table.Ancestors(self)), ancestor)
}

// RunsUnder reports whether this command runs under the agent's own program, which
// is then busy for as long as the command lasts.
func RunsUnder(a *fleet.Agent, table *proc.Table) bool {
	return a.Live != nil && isBelow(a.Live.Inner().ID, table)
}

// IsCalledFrom is RunsUnder for a caller that has no table.
func IsCalledFrom(a *fleet.Agent) bool {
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

// IsOwnDoing is IsCalledFrom that also knows a command which the agent has detached. The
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

// Only the user grants. A command that an agent runs is held to that agent's own permission,
// unless the agent has allow-all or may_approve. This stops a model's shortcut, and is no
// sandbox: what can run any command can also run tmux.

// Bounds returns those of the agent that runs this command, here or on another machine. They
// are nil for a person, a hook, or an agent that may grant.
func (c *Caller) Bounds() *api.Bounds {
	c.boundsOnce.Do(func() {
		if c.core.User.given.Bounds != nil {
			c.bounds = c.core.User.given.Bounds()
		} else {
			c.bounds = c.findBounds()
		}
	})
	return c.bounds
}

func (c *Caller) findBounds() *api.Bounds {
	a := c.callingAgent()
	if a == nil {
		return nil
	}
	panel, r := a.Home.Panel, *c.core.RecordOf(a).Recipe
	settings := panel.Usual.With(a.Settings())
	// The file that counts is the one that it was started by, and not one that this command names.
	config, err := c.core.Config.Reread(r.Config)
	if panel.Word(settings) == recipe.All || err == nil && config.MayApprove(a.Name) {
		return nil
	}
	return &api.Bounds{Agent: a.Name, Reach: recipe.ReachOf(string(a.Home.Kind), panel, r, settings)}
}

// callingAgent returns the agent that runs this command, or nil.
func (c *Caller) callingAgent() *fleet.Agent {
	// A person's command is spared a look at the whole fleet.
	above := c.agentAbove()
	if above == "" && !c.InAgent() {
		return nil
	}
	if snap, err := c.core.Observe(context.Background(), fleet.Scope{}); err == nil && snap.TmuxErr == nil {
		for _, a := range snap.Agents {
			if c.isOwnDoingIn(a, snap.Table) {
				return a
			}
		}
	}
	if above == "" {
		return nil
	}
	// Its tmux server is out of this command's sight, so its files have to do.
	return c.core.Load(above)
}

// agentAbove returns the agent whose run file names a process above this one, or "".
func (c *Caller) agentAbove() string {
	var above []proc.ID
	for p, alive := proc.Lookup(os.Getppid()); alive && p.PID > 1; p, alive = proc.Lookup(p.Parent) {
		above = append(above, p.ID)
	}
	recorded, _ := c.core.State.Names()
	for _, name := range recorded {
		run, _ := c.core.State.Run(name)
		if slices.Contains(above, run.Live) || slices.Contains(above, run.Host) && !c.InHook() {
			return name
		}
	}
	return ""
}

// CheckMayGrant fails if an agent that may not grant runs this command. what is like "approve a request".
func (c *Caller) CheckMayGrant(what string) error {
	b := c.Bounds()
	if b == nil {
		return nil
	}
	return api.Errorf(api.ExitUsage, "the agent %s may not %s; that is for its user, who can also give it may_approve = true in [agents.%[1]s]",
		b.Agent, what)
}

// CheckMayStart fails if an agent runs this command, and the recipe goes beyond its own.
func (c *Caller) CheckMayStart(name string, home fleet.Home, config *configs.Config, r recipe.Recipe) error {
	b := c.Bounds()
	if b == nil {
		return nil
	}
	panel, kind := home.Panel, string(home.Kind)
	settings := panel.Usual.With(r.Settings)
	if kind == b.Reach.Program {
		settings = panel.Usual.With(panel.ByDefault, r.Settings)
	}
	why := recipe.ReachOf(kind, panel, r, settings).Beyond(panel, b.Reach)
	if why == "" && config.MayApprove(name) {
		why = "it has may_approve"
	}
	if why == "" {
		return nil
	}
	return c.CheckMayGrant("start " + name + " with more permission than its own (" + why + ")")
}
