package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
)

// Up makes sure that each agent runs, and returns when each is ready, is at a dialog or has failed.
// done is called as each gets there.
func (l *Launcher) Up(ctx context.Context, agents []string, opts api.Launch, done func(api.Outcome)) ([]api.Outcome, error) {
	errs := []error{l.checkAgents(agents, opts)}
	if opts.Session != "" && len(agents) > 1 {
		errs = append(errs, errors.New("--session is for one agent"))
	}
	if opts.Session != "" && opts.Fresh {
		errs = append(errs, errors.New("--session does not go with --fresh; give one of them"))
	}
	if opts.Worktree && (opts.Dir == "" || len(agents) > 1) {
		errs = append(errs, errors.New("--worktree is for one new agent, and needs its repository; add --dir <repo>"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, api.WithCode(api.ExitUsage, err)
	}
	return core.Parallel(agents, AtOnce, func(name string) api.Outcome {
		order := Order{Launch: opts}
		if l.Load(name).Record.Exists() {
			order.Guard = l.CheckStillThere
		}
		a, result, err := l.UpOne(ctx, name, order)
		o := core.Conclude(name, a, result, err)
		done(o)
		return o
	}), nil
}

// AtOnce is how many agents a command starts side by side. Two have the start slots, and a third
// gets ready meanwhile.
const AtOnce = 3

// checkAgents checks the names, and that the launch's program and flags suit each agent.
func (l *Launcher) checkAgents(agents []string, opts api.Launch) error {
	var errs []error
	var loaded []*fleet.Agent
	for _, name := range agents {
		if err := names.Check(name); err != nil {
			errs = append(errs, err)
			continue
		}
		a := l.Load(name)
		if opts.Program != "" {
			errs = append(errs, l.Require(a, opts.Program))
		}
		loaded = append(loaded, a)
	}
	return cmp.Or(errors.Join(errs...), CheckSharedFlags(loaded, opts.Flags))
}

// CheckSharedFlags checks flags that several agents are to get.
func CheckSharedFlags(agents []*fleet.Agent, flags []string) error {
	for _, a := range agents {
		if err := a.Home.CheckFlags(flags); err != nil {
			return err
		}
		if first := agents[0]; len(flags) > 0 && a.Home.Kind != first.Home.Kind {
			return fmt.Errorf("%s runs %s and %s runs %s, whose flags differ; name the agents of one program",
				first.Name, first.Home.Name, a.Name, a.Home.Name)
		}
	}
	return nil
}

// UpOne is Ensure for a caller that does not have the agent's lock. Starting nothing needs none, and a
// start that cannot work should leave no trace, not even a lock file.
func (l *Launcher) UpOne(ctx context.Context, name string, o Order) (a *fleet.Agent, result string, err error) {
	if err := l.AwaitHolds(ctx, name); err != nil {
		return nil, "", err
	}
	if o.Worktree {
		if err := l.giveWorktree(ctx, name, o); err != nil {
			return nil, "", err
		}
		o.Dir = ""
	}
	a, err = l.Glance(ctx, name)
	if err == nil {
		err = l.checkOrder(a, &o)
	}
	isDown := err == nil && !a.Running() && a.State != api.Unknown
	switch {
	case err != nil:
		return nil, "", err
	case o.SkipMoved && a.Record.Away != nil:
		return a, core.LeftStopped, nil
	case a.ObserveErr != nil && l.Tmux.Bin == "":
		return nil, "", a.ObserveErr
	case a.IsUp() && o.Flags == nil && !o.choosesSession() && !o.OntoPin && !l.NeedsAdopting(a):
		l.sayIfRetyped(a)
		return a, core.AlreadyRunning, nil
	case isDown && a.PinErr != nil && !o.choosesSession():
		return nil, "", a.CheckPin()
	case isDown:
		if _, err := l.Prepare(ctx, a, o); err != nil {
			return nil, "", err
		}
		if !o.choosesSession() && l.offerFresh(a, o.Offer) {
			r := l.Replacement(state.Relaunch{Fresh: true, CarryOver: true}, o)
			passage := r.Passage()
			passage.MayBeAbsent = true
			err := l.gate.Pass(ctx, name, passage)
			return r.After, core.Started, err
		}
	case a.ObserveErr == nil && (a.Live == nil || o.OntoPin):
		// It may need a start by the time that it is locked.
		l.UnlockKeychain(ctx)
	}
	err = l.WithAgent(ctx, name, func(locked *fleet.Agent) (err error) {
		a, result, err = l.Ensure(ctx, locked, o)
		return err
	})
	if err == nil && result == core.AlreadyRunning {
		l.sayIfRetyped(a)
	}
	return a, result, err
}

// checkOrder checks the options against the agent, and expands a session's prefix.
func (l *Launcher) checkOrder(a *fleet.Agent, o *Order) (err error) {
	// One that runs is attached to, whatever its table has come to say.
	if err := l.Require(a, o.Program); err != nil && (o.Program != "" || !a.Running()) {
		return api.WithCode(api.ExitUsage, err)
	}
	if err := cmp.Or(o.guard(a), l.checkDir(a, o.Dir)); err != nil {
		return err
	}
	if o.Session != "" {
		o.Session, err = core.Claimable(a, o.Session)
	}
	return err
}

// checkDir checks --dir, which only a new agent may take.
func (l *Launcher) checkDir(a *fleet.Agent, dir string) error {
	if dir == "" || !l.HasWorkspace(a) {
		return nil
	}
	switch same, err := files.Compare(dir, a.Workspace); {
	case err != nil:
		return fmt.Errorf("cannot tell whether --dir is %s's workspace: %w", a.Name, err)
	case !same:
		move := advice.CA("move", a.Name, "--dir", dir)
		return api.Errorf(api.ExitUsage, "%s already has the workspace %s; change it with %s", a.Name, a.Workspace, move)
	}
	return nil
}

func (l *Launcher) sayIfRetyped(a *fleet.Agent) {
	if a.IsRetyped() {
		l.User.Say("%s is showing session %s, which is not its pin; %s goes back to %s",
			a.Name, a.Session(), advice.CA("restart", a.Name), a.Pin)
	}
}

// offerFresh points out a large session, which is slow to resume, and reports whether the user wants
// a fresh one.
func (l *Launcher) offerFresh(a *fleet.Agent, mayAsk bool) bool {
	limit, session := int64(l.Config.SessionWarnMB)<<20, a.Pin
	mayAsk = mayAsk && l.User.HasTerminal()
	if session == "" && mayAsk && limit > 0 {
		session, _, _ = l.Choose(a, a.Home)
	}
	size := a.Home.Sessions().Size(session)
	if limit == 0 || size <= limit {
		return false
	}
	l.User.Say("%s's session has grown to %s, which makes it slow to resume", a.Name, render.Bytes(size))
	if !mayAsk {
		l.User.Say("%s starts a fresh one from its notes", advice.CA("new", a.Name, "--carry-over"))
		return false
	}
	return l.User.Confirm("Start a fresh session that carries over its notes?")
}
