package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// Up makes sure that each agent runs, and returns when each is ready, is at a
// dialog or has failed. done is called as each gets there.
func (s *Supervisor) Up(ctx context.Context, agents []string, opts Launch, done func(Outcome)) ([]Outcome, error) {
	errs := []error{s.checkAgents(agents, opts)}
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
	// The start slots are the limit. A third agent gets ready meanwhile.
	return parallel(agents, 3, func(name string) Outcome {
		o := report(name)(s.up(ctx, name, opts, s.fleet.Load(name).Record.Exists()))
		done(o)
		return o
	}), nil
}

// checkAgents checks the names, and that the launch's program and flags suit each agent.
func (s *Supervisor) checkAgents(agents []string, opts Launch) error {
	var errs []error
	var loaded []fleet.Agent
	for _, name := range agents {
		if err := names.Check(name); err != nil {
			errs = append(errs, err)
			continue
		}
		a := s.fleet.Load(name)
		if opts.Program != "" {
			errs = append(errs, s.fleet.Require(&a, opts.Program))
		}
		loaded = append(loaded, a)
	}
	return cmp.Or(errors.Join(errs...), checkSharedFlags(loaded, opts.Flags))
}

func report(name string) func(*fleet.Agent, string, error) Outcome {
	return func(a *fleet.Agent, result string, err error) Outcome {
		if err != nil {
			return failure(name, err)
		}
		return outcome(a, result)
	}
}

// up launches one agent. existed is true if the command is for one that there was when it began.
func (s *Supervisor) up(ctx context.Context, name string, opts Launch, existed bool) (a *fleet.Agent, result string, err error) {
	if err := s.awaitReshape(ctx, name); err != nil {
		return nil, "", err
	}
	if opts.Worktree {
		if err := s.giveWorktree(ctx, name, opts); err != nil {
			return nil, "", err
		}
		opts.Dir = ""
	}
	// Starting nothing needs no lock, and a start that cannot work should
	// leave no trace, not even a lock file.
	if a, err = s.fleet.Look(ctx, name, false); err != nil {
		return nil, "", err
	}
	// One that runs is attached to, whatever its table has come to say.
	if err := s.fleet.Require(a, opts.Program); err != nil && (opts.Program != "" || !a.Running()) {
		return nil, "", api.WithCode(api.ExitUsage, err)
	}
	if err := s.checkDir(a, opts.Dir); err != nil {
		return nil, "", err
	}
	if opts.Session != "" {
		if opts.Session, err = claimable(a, opts.Session); err != nil {
			return nil, "", err
		}
	}
	chosen := opts.Fresh || opts.Session != ""
	switch {
	case opts.SkipMoved && a.Record.Away != nil:
		return a, leftStopped, nil
	case a.ObserveErr != nil && s.fleet.Tmux.Bin == "":
		return nil, "", a.ObserveErr
	case a.Live != nil && a.State != api.Starting && opts.Flags == nil && !chosen && !s.needsAdopting(a):
		s.sayIfNotPrompted(a)
		return a, alreadyRunning, nil
	case a.State == api.Stopped || a.State == api.Crashed && !a.Running() || a.State == api.Drained:
		if a.PinErr != nil && !chosen {
			return nil, "", api.WithCode(api.ExitUsage, a.PinErr)
		}
		if _, err := s.prepare(ctx, a, opts); err != nil {
			return nil, "", err
		}
		if !chosen && s.offerFresh(a, opts) {
			r := s.replacementFor(state.Request{Fresh: true, CarryOver: true}, opts)
			err = s.passGate(ctx, name, r.passage(ctx))
			return r.after, started, err
		}
	case a.Live == nil && a.ObserveErr == nil:
		// It may be stopped by the time that it is locked.
		s.unlockKeychain(ctx)
	}
	err = s.withAgent(ctx, name, func(locked *fleet.Agent) (err error) {
		if err := s.checkNotRenamed(locked); err != nil && existed {
			return err
		}
		a, result, err = s.ensure(ctx, locked, opts, nil)
		return err
	})
	if err == nil && result == alreadyRunning {
		s.sayIfNotPrompted(a)
	}
	return a, result, err
}

// ensure starts the agent unless its program already runs in one of its panes.
// adjust, if given, may change or refuse the start. The caller holds the lock.
func (s *Supervisor) ensure(ctx context.Context, a *fleet.Agent, opts Launch, adjust func(*plan) error) (*fleet.Agent, string, error) {
	a, err := s.waitWhileStarting(ctx, a)
	if err != nil {
		return nil, "", err
	}
	if err := s.fleet.Require(a, opts.Program); err != nil && opts.Program != "" {
		return nil, "", api.WithCode(api.ExitUsage, err)
	}
	if a.Live != nil {
		return s.keepRunning(a, opts)
	}
	if a.Asleep() {
		if err := s.checkAlreadyRunning(a, opts); err != nil {
			return nil, "", err
		}
		after, err := s.wake(ctx, a)
		return after, woken, err
	}
	p, err := s.prepare(ctx, a, opts)
	if err == nil {
		err = s.choose(a, &p, opts)
	}
	if err == nil && adjust != nil {
		err = adjust(&p)
	}
	if err != nil {
		return nil, "", err
	}
	after, err := s.start(ctx, a, p)
	if !errors.Is(err, errAppeared) {
		return after, started, err
	}
	// A restore plugin has retyped its command line meanwhile.
	if after, _ = s.look(ctx, a.Name); after != nil {
		after, _ = s.waitWhileStarting(ctx, after)
	}
	if after == nil || after.Live == nil {
		return nil, "", err
	}
	return s.keepRunning(after, opts)
}

// checkAlreadyRunning deals with the options that only a start could follow.
func (s *Supervisor) checkAlreadyRunning(a *fleet.Agent, opts Launch) error {
	switch {
	case opts.Fresh:
		return api.Errorf(api.ExitBusy, "%s is running already; `ca new %[1]s` moves it to a fresh session", a.Name)
	case opts.Session != "" && opts.Session != a.SessionInPane():
		return api.Errorf(api.ExitBusy, "%s is running already, on another session; `ca stop %[1]s` first", a.Name)
	case opts.Flags != nil:
		s.say("%s is running with its earlier flags; `ca restart %[1]s -- <flags>` changes them", a.Name)
	}
	return nil
}

// keepRunning is a launch of an agent whose program runs already.
func (s *Supervisor) keepRunning(a *fleet.Agent, opts Launch) (*fleet.Agent, string, error) {
	if err := s.checkAlreadyRunning(a, opts); err != nil {
		return nil, "", err
	}
	if a.PinErr != nil {
		s.warn(a.PinErr)
	} else {
		s.warn(s.adopt(a))
	}
	return a, alreadyRunning, nil
}

func (s *Supervisor) sayIfNotPrompted(a *fleet.Agent) {
	if isRetyped(a) {
		s.say("%s is showing session %s, which is not its pin; `ca restart %[1]s` goes back to %[3]s", a.Name, a.Session(), a.Pin)
	}
}

// waitWhileStarting waits while the agent is starting, as after a crash, to see what
// comes of it. A host that only holds its pane open is not a start.
func (s *Supervisor) waitWhileStarting(ctx context.Context, a *fleet.Agent) (_ *fleet.Agent, err error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for name := a.Name; a.Changing(); {
		if err = sleep(ctx, 100*time.Millisecond); err == nil {
			a, err = s.look(ctx, name)
		}
		if err != nil {
			return nil, timedOut(err, "%s is still starting; look at it with `ca status %[1]s`", name)
		}
	}
	return a, nil
}

// checkDir applies --dir, which only a new agent may take.
func (s *Supervisor) checkDir(a *fleet.Agent, dir string) error {
	if dir == "" || !s.hasWorkspace(a) {
		return nil
	}
	switch same, err := files.Compare(dir, a.Workspace); {
	case err != nil:
		return fmt.Errorf("cannot tell whether --dir is %s's workspace: %w", a.Name, err)
	case !same:
		return api.Errorf(api.ExitUsage, "%s already has the workspace %s; change it with `%s`", a.Name, a.Workspace, render.Shell("ca", "move", a.Name, "--dir", dir))
	}
	return nil
}

// hasWorkspace is false for an agent that a launch may still give one.
func (s *Supervisor) hasWorkspace(a *fleet.Agent) bool {
	return a.Record.Workspace != "" || a.Record.Dir != "" || s.fleet.Config.Dir(a.Name) != "" || a.Running()
}

// offerFresh points out a large session, which is slow to resume, and reports
// whether the user wants a fresh one.
func (s *Supervisor) offerFresh(a *fleet.Agent, opts Launch) bool {
	limit := int64(s.fleet.Config.SessionWarnMB) << 20
	session := a.Pin
	ask := opts.Offer && s.user.Ask != nil
	if session == "" && ask && limit > 0 {
		session, _, _ = s.fleet.Choose(a, a.Home)
	}
	size := a.Home.Sessions().Size(session)
	if limit == 0 || size <= limit {
		return false
	}
	s.say("%s's session has grown to %s, which makes it slow to resume", a.Name, render.Bytes(size))
	if !ask {
		s.say("`ca new %s --carry-over` starts a fresh one from its notes", a.Name)
		return false
	}
	return s.user.Ask("Start a fresh session that carries over its notes?")
}
