package launch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/debuglog"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

// Planner checks a start, and works out what it will be.
type Planner struct {
	*core.Core
	Executables *Executables

	keychain sync.Once
}

// Plan is a start that has been checked and not yet made.
type Plan struct {
	// Record is the agent's as it will be once it has started, but for its recipe, which it gets only
	// when that has come up.
	Record state.Record
	Config *configs.Config
	Home   fleet.Home
	// Session is the one to open, in Dir.
	Session, Dir string
	Cause        host.Cause
	// Quiet is for a command that reports the start in its own way.
	Quiet bool
	// Asleep starts only the host, which waits to be woken.
	Asleep bool
	// Pane is the one to reuse, if it is free by then. TakesPane is true if a host holds it for this start.
	Pane      tmux.Pane
	TakesPane bool

	env environ.List
	// why is the reason for the session, and prompt is submitted once it is open.
	why, prompt string
	// afresh is what to advise if that session is open elsewhere.
	afresh advice.Command
	// last is the recipe of its last start, and own are its own flags for this one. namesOwn is true if
	// the command gave those. recipe is set by planRecipe.
	last, recipe recipe.Recipe
	own          []string
	namesOwn     bool
	// replaces is true if it takes over from a program or a host, whose flags are known to work.
	replaces bool
	// keepsHost leaves the host, and so the environment, if the program does not come up.
	keepsHost bool
}

// Prepare checks all that a start needs but its session, and changes nothing of the agent. If that is
// running, the plan is for its replacement, with its environment and flags. The first call can be
// slow, and can ask for a password, so a caller makes that one before it takes the agent's lock.
func (pl *Planner) Prepare(ctx context.Context, a *fleet.Agent, o Order) (p Plan, err error) {
	if err := pl.CheckFree(a, o.Finishing...); err != nil {
		return p, err
	}
	env := o.Env
	if env == nil {
		env, err = pl.EnvironOf(a)
	}
	if err != nil {
		return p, err
	}
	if a.Lost != nil && !a.Running() {
		return p, fmt.Errorf("%s was not started, since that would split the fleet: %w", a.Name, a.Lost)
	}
	if err := pl.Require(a, o.Program); err != nil {
		return p, api.WithCode(api.ExitUsage, err)
	}
	if o.Dir != "" && !files.Same(o.Dir, a.Workspace) {
		a.Workspace = o.Dir
	}

	p = Plan{Record: pl.RecordOf(a), Cause: host.Launch, TakesPane: a.Hosted()}
	p.last, p.afresh = pl.LastRecipe(a, env), o.afresh(a)
	if o.Dir != "" && a.Record.Workspace == "" {
		p.Record.Dir = a.Workspace
	}
	p.Pane, _ = a.Pane()
	p.own, p.namesOwn = p.last.Own(), o.Flags != nil
	if p.namesOwn {
		p.own = o.Flags
	}
	p.Config, err = pl.ConfigFor(a, p.last, env)
	if err != nil {
		return p, err
	}
	settings := p.Config.AgentOf(a.Name, a.Home.Kind)
	if err := pl.planEnv(a, &p, settings, env); err != nil {
		return p, err
	}

	if err := pl.checkFlags(a, p, o.Launch); err != nil {
		return p, err
	}
	if err := a.CheckName(); err != nil {
		return p, fmt.Errorf("%w; rename it, or choose another name", err)
	}
	if err := pl.checkWorkspace(a); err != nil {
		return p, WorkspaceError{err}
	}
	p.Record.Bin, err = pl.Executables.choose(ctx, a, settings, p.Record.Bin, p.env)
	if err == nil {
		err = pl.Executables.CheckVersion(ctx, p.Home.Program, p.Record.Bin, p.env)
	}
	if err != nil {
		return p, err
	}
	pl.UnlockKeychain(ctx)
	return p, ctx.Err()
}

// checkFlags refuses flags that cannot be used, and a start that the caller may not make.
func (pl *Planner) checkFlags(a *fleet.Agent, p Plan, opts api.Launch) error {
	configured := recipe.Explicit(p.Config.Flags(a.Name, p.Home.Program, program.Surroundings{Env: p.env}))
	if err := cmp.Or(p.Home.CheckFlags(configured), p.Home.CheckFlags(p.own)); err != nil {
		return api.Errorf(api.ExitUsage, "%s has a flag, from the config or an earlier start, that cannot be used: %w; %s clears its own flags",
			a.Name, err, advice.CA("restart", a.Name, "--"))
	}
	if pl.Caller.Bounds() == nil {
		return nil
	}
	// The start checks again, once its session is settled. This keeps a refusal from leaving anything behind.
	p.Dir = a.Cwd()
	if !opts.Fresh {
		p.Session = cmp.Or(opts.Session, a.Place().Session)
	}
	return pl.planRecipe(a, &p)
}

// planEnv gives a plan its environment, and the home that goes with it.
func (pl *Planner) planEnv(a *fleet.Agent, p *Plan, settings configs.Agent, env environ.List) error {
	caller := pl.Env()
	// The config gives its variables afresh, unless they came from another file than it is.
	if p.last.Config == p.Config.Path {
		env = configs.WithoutAdded(env)
	}
	p.env = p.Config.EnvFor(settings, fleet.Unmarked(env).With(caller.Only(debuglog.Variable)...))
	p.Home = a.Home
	switch dir := environ.List(settings.Env).Get(a.Home.DataVariable); {
	case dir == "":
	case !filepath.IsAbs(dir):
		return api.Errorf(api.ExitUsage, "%s in %s's [env] is %q, which is not an absolute path; start it with /",
			a.Home.DataVariable, a.Name, dir)
	case files.Differ(dir, a.Home.DataDir):
		p.Home = fleet.OpenHome(a.Home.Kind, dir, pl.State)
	}
	// Naming the usual home is not the same as naming none: Claude's settings move with it.
	if variable := p.Home.DataVariable; !files.Same(p.Home.DataDirOf(p.env), p.Home.DataDir) {
		p.env = p.env.Without(variable)
		if p.Home.DataDirOf(p.env) != p.Home.DataDir {
			p.env = p.env.With(variable + "=" + p.Home.DataDir)
		}
	}
	p.Record.Home = p.Home.DataDir
	return nil
}

// WorkspaceError is a workspace that cannot be used, perhaps only for now.
type WorkspaceError struct{ Err error }

func (e WorkspaceError) Error() string { return e.Err.Error() }
func (e WorkspaceError) Unwrap() error { return e.Err }

// checkWorkspace passes a workspace that exists or may be made. One that the
// agent has already run in is never made again: its drive may be unmounted, or
// it may have been moved.
func (pl *Planner) checkWorkspace(a *fleet.Agent) error {
	err := files.CheckDir(a.Workspace)
	parent := filepath.Dir(a.Workspace)
	switch {
	case err == nil:
		return nil
	case !files.Missing(err):
		return fmt.Errorf("cannot use %s's workspace %w", a.Name, err)
	}
	switch err := files.CheckDir(parent); {
	case files.Missing(err) && a.Record.Workspace == "" && pl.Config.IsDefaultBase(parent):
		return nil
	case files.Missing(err) && parent == pl.Config.WorkspaceBase:
		return fmt.Errorf("the workspace base %s is missing; mount its drive, make the folder, or change workspace_base", parent)
	case err != nil:
		return fmt.Errorf("cannot make %s's workspace in %w; mount its drive or make the folder", a.Name, err)
	case a.Record.Workspace != "":
		return fmt.Errorf("%s's workspace %s is missing; put it back, make the folder, or if it was moved run `ca move %[1]s --dir <folder>`",
			a.Name, a.Workspace)
	}
	return nil
}

// HasWorkspace is false for an agent that a launch may still give one.
func (pl *Planner) HasWorkspace(a *fleet.Agent) bool {
	return a.Record.Workspace != "" || a.Record.Dir != "" || pl.Config.Dir(a.Name) != "" || a.Running()
}
