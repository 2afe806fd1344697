package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/debuglog"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

// plan is a start that has been checked and not yet made.
type plan struct {
	// record is the agent's as it will be once it has started, but for its recipe, which it
	// gets only when that has come up.
	record state.Record
	config *configs.Config
	home   fleet.Home
	env    environ.List
	// last is the recipe of its last start, and own are its own flags for this one. namesOwn is
	// true if the command gave those. recipe is set by planRecipe.
	last, recipe recipe.Recipe
	own          []string
	namesOwn     bool
	// replaces is true if it takes over from a program or a host, whose flags are known to work.
	replaces bool
	// session is the one to open, in dir, and why is the reason.
	session, dir, why, prompt string
	cause                     host.Cause
	// quiet is for a command that reports the start in its own way.
	quiet bool
	// asleep starts only the host, which waits to be woken.
	asleep bool
	// keepsHost leaves the host, and so the environment, if the program does not come up.
	keepsHost bool
	// pane is the one to reuse, if it is free by then. takesPane is true if a host
	// holds it for this start.
	pane      tmux.Pane
	takesPane bool
}

// prepare checks all that a start needs but its session, and changes nothing of
// the agent. If that is running, the plan is for its replacement, with its
// environment and flags. Its first call can be slow, and can ask for a
// password, so a caller makes that one before it takes the agent's lock.
func (s *Supervisor) prepare(ctx context.Context, a *fleet.Agent, opts Launch) (plan, error) {
	env, err := s.environOf(a)
	if err = cmp.Or(s.checkNotReshaping(a.Name), err); err != nil {
		return plan{}, err
	}
	return s.prepareIn(ctx, a, opts, env)
}

// environOf returns the environment that an agent runs with, or else the caller's.
func (s *Supervisor) environOf(a *fleet.Agent) (environ.List, error) {
	if a.Live != nil {
		if env := proc.Environ(a.Live.Inner().PID); env != nil {
			return env, nil
		}
	}
	if a.HostProtocol() >= host.SleepProtocol {
		if env, err := host.Environ(s.fleet.State, a.Name, a.Host.ID); err == nil {
			return env, nil
		}
	}
	switch {
	case a.Live != nil:
		return nil, fmt.Errorf("cannot read the environment of %s's %s; use `ca stop %[1]s`, then `ca %[1]s`", a.Name, a.Home.Name())
	case a.Asleep():
		return nil, fmt.Errorf("cannot get %s's environment from its host; wake it first with `ca up %[1]s`", a.Name)
	}
	return s.fleet.Config.Environ(), nil
}

// prepareIn is prepare with a given environment. It is what a rename, a fork or a move
// uses, and so does not refuse an agent that one of those holds.
func (s *Supervisor) prepareIn(ctx context.Context, a *fleet.Agent, opts Launch, env environ.List) (plan, error) {
	if err := s.checkNotMoving(a); err != nil {
		return plan{}, err
	}
	if a.Lost != nil && !a.Running() {
		return plan{}, fmt.Errorf("%s was not started, since that would split the fleet: %w", a.Name, a.Lost)
	}
	if err := s.fleet.Require(a, opts.Program); err != nil {
		return plan{}, api.WithCode(api.ExitUsage, err)
	}
	if opts.Dir != "" && !files.Same(opts.Dir, a.Workspace) {
		a.Workspace = opts.Dir
	}
	p := plan{record: describe(a, s.fleet), cause: host.Launch}
	if opts.Dir != "" && a.Record.Workspace == "" {
		p.record.Dir = a.Workspace
	}
	p.pane, _ = a.Pane()
	p.takesPane = a.Hosted()
	p.last = s.lastRecipe(a, env)
	p.own, p.namesOwn = p.last.Own(), opts.Flags != nil
	if p.namesOwn {
		p.own = opts.Flags
	}
	var err error
	if p.config, err = s.configFor(a, p.last, env); err != nil {
		return plan{}, err
	}
	settings := p.config.AgentOf(a.Name, a.Home.Kind())
	if err := s.planEnv(a, &p, settings, env); err != nil {
		return plan{}, err
	}
	if err := s.checkFlags(a, p, opts); err != nil {
		return plan{}, err
	}
	if err := a.CheckName(); err != nil {
		return plan{}, fmt.Errorf("%w; rename it, or choose another name", err)
	}
	if err := s.checkWorkspace(a); err != nil {
		return plan{}, workspaceError{err}
	}
	if p.record.Bin, err = s.executableFor(ctx, a, settings, p.record.Bin, p.env); err != nil {
		return plan{}, err
	}
	if err := s.checkVersion(ctx, p.home, p.record.Bin, p.env); err != nil {
		return plan{}, err
	}
	s.unlockKeychain(ctx)
	return p, ctx.Err()
}

// checkFlags refuses flags that cannot be used, and a start that the caller may not make.
func (s *Supervisor) checkFlags(a *fleet.Agent, p plan, opts Launch) error {
	configured := recipe.Words(p.config.Flags(a.Name, p.home, program.Surroundings{Env: p.env}), func(f recipe.Flag) bool { return !f.Implied })
	if err := cmp.Or(p.home.CheckFlags(configured), p.home.CheckFlags(p.own)); err != nil {
		return api.Errorf(api.ExitUsage, "%s has a flag, from the config or an earlier start, that cannot be used: %w; `ca restart %[1]s --` clears its own flags", a.Name, err)
	}
	if s.Bounds() == nil {
		return nil
	}
	// The start checks again, once its session is settled. This keeps a refusal from leaving anything behind.
	p.dir = a.Cwd()
	if !opts.Fresh {
		p.session = cmp.Or(opts.Session, a.Place().Session)
	}
	return s.planRecipe(a, &p)
}

// planEnv gives a plan its environment, and the home that goes with it.
func (s *Supervisor) planEnv(a *fleet.Agent, p *plan, settings configs.Agent, env environ.List) error {
	caller := environ.List(s.fleet.Config.Environ())
	// The config gives its variables afresh, unless they came from another file than it is.
	if p.last.Config == p.config.Path {
		env = configs.WithoutAdded(env)
	}
	p.env = p.config.EnvFor(settings, fleet.Unmarked(env).With(caller.Only(debuglog.Variable)...))
	p.home = a.Home
	if dir := environ.List(settings.Env).Get(a.Home.HomeVariable()); dir != "" && !filepath.IsAbs(dir) {
		return api.Errorf(api.ExitUsage, "%s in %s's [env] is %q, which is not an absolute path; start it with /", a.Home.HomeVariable(), a.Name, dir)
	} else if dir != "" && files.Differ(dir, a.Home.Home()) {
		p.home = fleet.OpenHome(a.Home.Kind(), dir, s.fleet.State)
	}
	// Naming the usual home is not the same as naming none: Claude's settings move with it.
	if variable := p.home.HomeVariable(); !files.Same(p.home.HomeOf(p.env), p.home.Home()) {
		if p.env = p.env.Without(variable); p.home.HomeOf(p.env) != p.home.Home() {
			p.env = p.env.With(variable + "=" + p.home.Home())
		}
	}
	p.record.Home = p.home.Home()
	return nil
}

// checkNotMoving keeps a cron job from starting an agent in a half-moved folder.
func (s *Supervisor) checkNotMoving(a *fleet.Agent) error {
	err := cmp.Or(a.RecordErr, a.CheckHere(), s.checkNotMigrating())
	switch {
	case err != nil || a.Record.Drain == nil:
		return err
	case a.Running():
		return fmt.Errorf("%s runs, but is marked as drained, as when a drain or a resume is cut short; clear that with `ca resume %[1]s`", a.Name)
	}
	return fmt.Errorf("%s is drained; once its workspace is in place, bring it back with `ca resume %[1]s`", a.Name)
}

func (s *Supervisor) checkNotMigrating() error {
	m, err := s.fleet.State.Migration()
	if m != nil {
		err = fmt.Errorf("a migration was interrupted; finish it with `%s`", render.Shell("ca", "migrate", m.Old, m.New))
	}
	return err
}

// workspaceError is a workspace that cannot be used, perhaps only for now.
type workspaceError struct{ error }

func (e workspaceError) Unwrap() error { return e.error }

// checkWorkspace passes a workspace that exists or may be made. One that the
// agent has already run in is never made again: its drive may be unmounted, or
// it may have been moved.
func (s *Supervisor) checkWorkspace(a *fleet.Agent) error {
	err := files.CheckDir(a.Workspace)
	parent := filepath.Dir(a.Workspace)
	switch {
	case err == nil:
		return nil
	case !files.Missing(err):
		return fmt.Errorf("cannot use %s's workspace %w", a.Name, err)
	}
	switch err := files.CheckDir(parent); {
	case files.Missing(err) && a.Record.Workspace == "" && s.fleet.Config.IsDefaultBase(parent):
		return nil
	case files.Missing(err) && parent == s.fleet.Config.WorkspaceBase:
		return fmt.Errorf("the workspace base %s is missing; mount its drive, make the folder, or change workspace_base", parent)
	case err != nil:
		return fmt.Errorf("cannot make %s's workspace in %w; mount its drive or make the folder", a.Name, err)
	case a.Record.Workspace != "":
		return fmt.Errorf("%s's workspace %s is missing; put it back, make the folder, or if it was moved run `ca move %[1]s --dir <folder>`", a.Name, a.Workspace)
	}
	return nil
}
