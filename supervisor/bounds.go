package supervisor

import (
	"context"
	"os"
	"slices"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/recipe"
	"ca/supervisor/internal/fleet"
)

// Only the user grants. A command that an agent runs is held to that agent's own permission,
// unless the agent has allow-all or may_approve. This stops a model's shortcut, and is no
// sandbox: what can run any command can also run tmux.

// Bounds returns those of the agent that runs this command, here or on another machine. They
// are nil for a person, a hook, or an agent that may grant.
func (s *Supervisor) Bounds() *api.Bounds {
	s.boundsOnce.Do(func() {
		if s.user.Bounds != nil {
			s.bounds = s.user.Bounds()
		} else {
			s.bounds = s.findBounds()
		}
	})
	return s.bounds
}

func (s *Supervisor) findBounds() *api.Bounds {
	if !s.inAgent() && !s.isBelowAnAgent() {
		return nil
	}
	snap, err := s.fleet.Observe(context.Background(), fleet.Scope{})
	if err != nil || snap.TmuxErr != nil {
		// With no tmux to ask, no agent can be answered or started either.
		return nil
	}
	for i := range snap.Agents {
		a := &snap.Agents[i]
		if !s.isOwnDoingIn(a, snap.Table) {
			continue
		}
		panel := a.Home.Panel()
		reach := recipe.ReachOf(string(a.Home.Kind()), panel, *describe(a, s.fleet).Recipe, panel.Usual.With(a.Settings()))
		if reach.Level == recipe.Unlimited || s.fleet.Config.MayApprove(a.Name) {
			return nil
		}
		return &api.Bounds{Agent: a.Name, Reach: reach}
	}
	return nil
}

// isBelowAnAgent spares a person's command a look at the whole fleet.
func (s *Supervisor) isBelowAnAgent() bool {
	var above []proc.ID
	for p, alive := proc.Lookup(os.Getppid()); alive && p.PID > 1; p, alive = proc.Lookup(p.Parent) {
		above = append(above, p.ID)
	}
	recorded, _ := s.fleet.State.Names()
	return slices.ContainsFunc(recorded, func(name string) bool {
		run, _ := s.fleet.State.Run(name)
		return slices.Contains(above, run.Live) || slices.Contains(above, run.Host) && !s.inHook()
	})
}

// checkMayGrant fails if an agent that may not grant runs this command. what is like "approve a request".
func (s *Supervisor) checkMayGrant(what string) error {
	b := s.Bounds()
	if b == nil {
		return nil
	}
	return api.Errorf(api.ExitUsage, "the agent %s may not %s; that is for its user, who can also give it may_approve = true in [agents.%[1]s]", b.Agent, what)
}

// checkMayStart fails if an agent runs this command, and the recipe goes beyond its own.
func (s *Supervisor) checkMayStart(name string, home fleet.Home, config *configs.Config, r recipe.Recipe) error {
	b := s.Bounds()
	if b == nil {
		return nil
	}
	panel, kind := home.Panel(), string(home.Kind())
	settings := panel.Usual.With(r.Settings)
	if kind == b.Reach.Program {
		settings = panel.Usual.With(panel.ByDefault, r.Settings)
	}
	why := recipe.ReachOf(kind, panel, r, settings).Beyond(b.Reach)
	if why == "" && config.MayApprove(name) {
		why = "it has may_approve"
	}
	if why == "" {
		return nil
	}
	return s.checkMayGrant("start " + name + " with more permission than its own (" + why + ")")
}
