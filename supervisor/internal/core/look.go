package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/timing"
	"ca/supervisor/internal/worktree"
)

// Known checks that each name is an agent's, and drops repeats. With no names
// it returns every agent.
func (c *Core) Known(wanted ...string) ([]string, error) {
	all, listErr := c.Names()
	if len(wanted) == 0 {
		return all, listErr
	}
	var known []string
	for _, name := range wanted {
		switch err := names.Check(name); {
		case err != nil:
			return nil, api.WithCode(api.ExitUsage, err)
		case slices.Contains(known, name):
		case slices.Contains(all, name):
			known = append(known, name)
		case listErr != nil:
			return nil, listErr
		default:
			return nil, api.WithCode(api.ExitUsage, c.errNoAgent(name, all))
		}
	}
	return known, nil
}

func (c *Core) errNoAgent(name string, all []string) error {
	switch renamed, nearest := c.State.RenamedTo(name), names.Nearest(name, all); {
	case slices.Contains(all, renamed):
		return fmt.Errorf("there is no agent named %s; %w to %s", name, api.ErrRenamed, renamed)
	case len(all) > 0 && names.OneSlip(name, nearest):
		return fmt.Errorf("there is no agent named %s; did you mean %s?", name, nearest)
	}
	return advice.Errorf("there is no agent named %s; see %s, or make it with %s",
		name, advice.CA("ls"), advice.CA("up", name))
}

// WithAgent locks an agent, looks at it with its screens, and acts if it can be seen.
func (c *Core) WithAgent(ctx context.Context, name string, act func(*fleet.Agent) error) error {
	unlock, err := c.Locks.Agent(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	a, err := c.Look(ctx, name)
	if err != nil {
		return err
	}
	return act(a)
}

// Observe takes a snapshot of the fleet.
func (c *Core) Observe(ctx context.Context, scope fleet.Scope) (*fleet.Snapshot, error) {
	return c.sight.Observe(ctx, scope)
}

// Refresh looks again at one running program, and returns what has happened in it.
func (c *Core) Refresh(ctx context.Context, s *fleet.Stack) ([]program.Event, error) {
	return c.sight.Refresh(ctx, s)
}

// Glance observes one agent cheaply. That is enough to report or to wait, but not to act.
func (c *Core) Glance(ctx context.Context, name string) (*fleet.Agent, error) {
	return c.observeOne(ctx, fleet.Scope{Names: []string{name}})
}

func (c *Core) observeOne(ctx context.Context, scope fleet.Scope) (*fleet.Agent, error) {
	snap, err := c.Observe(ctx, scope)
	if err != nil {
		return nil, err
	}
	return snap.Agents[0], nil
}

// Look observes an agent with its screens, for a command that is about to act. It waits out a host
// that is shutting down, and fails if the agent cannot be seen: a failed query never means that
// it is not running. An agent whose record cannot be read comes with that error.
func (c *Core) Look(ctx context.Context, name string) (*fleet.Agent, error) {
	var a *fleet.Agent
	began := c.Clock.Now()
	err := c.Clock.Until(ctx, timing.Shutdown, func() (_ bool, err error) {
		a, err = c.observeOne(ctx, fleet.Scope{Names: []string{name}, WithScreens: true})
		if err != nil || a.OutsideTmux == nil {
			return true, err
		}
		// A process whose pane has just closed can pass for one on another server, for a moment.
		return !a.OutsideTmux.PaneClosed && c.Clock.Since(began) >= time.Second, nil
	})
	switch {
	case a == nil || ctx.Err() != nil:
		return nil, cmp.Or(err, ctx.Err())
	case a.ObserveErr != nil || a.OutsideTmux != nil:
		why := cmp.Or(a.ObserveErr, errors.New(a.Reason))
		return nil, fmt.Errorf("cannot tell whether %s is running, so nothing was changed: %w", name, why)
	}
	return a, a.RecordErr
}

// CheckStillThere is for a command that was given an existing agent, and has since waited. It fails
// if the agent was renamed or forgotten meanwhile, since going on would make a blank one.
func (c *Core) CheckStillThere(a *fleet.Agent) error {
	if a.Record.Exists() || !c.State.IsUnlisted(a.Name) {
		return nil
	}
	if _, err := c.Known(a.Name); err != nil {
		return GoneError{err}
	}
	return nil
}

// GoneError is CheckStillThere's.
type GoneError struct{ error }

func (e GoneError) Unwrap() error { return e.error }

// WithExistingAgent is WithAgent for a command that makes no agent. It fails for one that was renamed
// or forgotten while the lock was waited for.
func (c *Core) WithExistingAgent(ctx context.Context, name string, act func(*fleet.Agent) error) error {
	return c.WithAgent(ctx, name, func(a *fleet.Agent) error {
		if err := c.CheckStillThere(a); err != nil {
			return err
		}
		return act(a)
	})
}

// ErrStopped is for a command that finds, after a wait, that the user has stopped its agent.
var ErrStopped = errors.New("it has been stopped meanwhile")

// EnvironOf returns the environment that an agent runs with, or else the caller's.
func (c *Core) EnvironOf(a *fleet.Agent) (environ.List, error) {
	if a.Live != nil {
		if env := proc.Environ(a.Live.Inner().PID); env != nil {
			return env, nil
		}
	}
	if a.Hosted() {
		if env, err := host.Environ(c.State, a.Name, a.Host.ID); err == nil {
			return env, nil
		}
	}
	switch {
	case a.Live != nil:
		return nil, advice.Errorf("cannot read the environment of %s's %s; use %s, then %s",
			a.Name, a.Home.Name, advice.CA("stop", a.Name), advice.Attach(a.Name))
	case a.Asleep():
		return nil, advice.Errorf("cannot get %s's environment from its host; wake it first with %s",
			a.Name, advice.CA("up", a.Name))
	}
	return c.Env(), nil
}

// WorkingTree returns the top of the git checkout that dir is in, or else dir. A checkout of the
// home folder, as for dotfiles, does not count.
func (c *Core) WorkingTree(dir string) string {
	return cmp.Or(worktree.Above(files.Real(dir), files.Real(c.Config.Home)), dir)
}

// OthersInTree returns the other agents that work in dir's git checkout, or in dir.
func (c *Core) OthersInTree(self, dir string) []string {
	tree := c.WorkingTree(dir)
	others, _ := c.Names()
	sharers := files.Each(others, files.Patience, func(name string) string {
		other := c.Load(name)
		hasPlace := other.Record.Workspace != "" || other.Record.Dir != "" || other.Pin != ""
		if name != self && hasPlace && files.Same(c.WorkingTree(other.Cwd()), tree) {
			return name
		}
		return ""
	}, func(string) string { return "" })
	return slices.DeleteFunc(sharers, func(name string) bool { return name == "" })
}
