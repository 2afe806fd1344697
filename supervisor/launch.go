package supervisor

import (
	"context"
	"errors"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// Up makes sure that each agent runs, and returns when each is ready, is at a
// dialog or has failed. done is called as each gets there.
func (s *Supervisor) Up(ctx context.Context, agents []string, opts Launch, done func(Outcome)) ([]Outcome, error) {
	errs := []error{s.fleet.Home.CheckFlags(opts.Flags)}
	for _, name := range agents {
		errs = append(errs, names.Check(name))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, api.WithCode(api.ExitUsage, err)
	}
	// The start slots are the limit. A third agent gets ready meanwhile.
	return parallel(agents, 3, func(name string) Outcome {
		o := report(name)(s.up(ctx, name, opts))
		done(o)
		return o
	}), nil
}

func report(name string) func(*fleet.Agent, string, error) Outcome {
	return func(a *fleet.Agent, result string, err error) Outcome {
		if err != nil {
			return failure(name, err)
		}
		return outcome(a, result)
	}
}

func (s *Supervisor) up(ctx context.Context, name string, opts Launch) (a *fleet.Agent, result string, err error) {
	// Starting nothing needs no lock, and a start that cannot work should
	// leave no trace, not even a lock file.
	if a, err = s.fleet.Look(ctx, name, false); err != nil {
		return nil, "", err
	}
	if err := s.checkDir(a, opts.Dir); err != nil {
		return nil, "", err
	}
	switch {
	case a.ObserveErr != nil && s.fleet.Tmux.Bin == "":
		return nil, "", a.ObserveErr
	case a.Live != nil && a.State != api.Starting && opts.Flags == nil && !needsAdopting(a):
		s.sayIfNotPrompted(a)
		return a, alreadyRunning, nil
	case a.State == api.Stopped || a.State == api.Crashed || a.State == api.Drained:
		if _, err := s.prepare(ctx, a, opts); err != nil {
			return nil, "", err
		}
		if a.PinErr != nil {
			return nil, "", api.WithCode(api.ExitUsage, a.PinErr)
		}
		if s.offerFresh(a, opts) {
			a, err = s.renew(ctx, name, Renewal{CarryOver: true}, opts)
			return a, started, err
		}
		s.keychain.Do(s.unlockKeychain)
	}
	err = s.withAgent(ctx, name, func(locked *fleet.Agent) (err error) {
		a, result, err = s.ensure(ctx, locked, opts, nil)
		return err
	})
	return a, result, err
}

// ensure starts the agent unless its program already runs in one of its panes.
// adjust, if given, may change or refuse the start. The caller holds the lock.
func (s *Supervisor) ensure(ctx context.Context, a *fleet.Agent, opts Launch, adjust func(*plan) error) (*fleet.Agent, string, error) {
	a, err := s.waitWhileStarting(ctx, a)
	if err != nil {
		return nil, "", err
	}
	if a.Live != nil {
		if opts.Flags != nil {
			s.say("%s is running with its earlier flags; `ca restart %[1]s -- <flags>` changes them", a.Name)
		}
		if s.warn(a.PinErr); a.PinErr == nil {
			s.warn(s.adopt(a))
		}
		s.sayIfNotPrompted(a)
		return a, alreadyRunning, nil
	}
	p, err := s.prepare(ctx, a, opts)
	if err == nil {
		err = s.choosePlace(a, &p)
	}
	if err == nil && adjust != nil {
		err = adjust(&p)
	}
	if err != nil {
		return nil, "", err
	}
	a, err = s.start(ctx, a, p)
	return a, started, err
}

func (s *Supervisor) sayIfNotPrompted(a *fleet.Agent) {
	if a.Place().Decision == policy.NotPrompted {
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
	fixed := a.Record.Workspace != "" || s.fleet.Config.Dir(a.Name) != "" || a.Running()
	if dir != "" && fixed && !files.Same(dir, a.Workspace) {
		return api.Errorf(api.ExitUsage, "%s already has the workspace %s; move it with `ca migrate`, or `ca forget %[1]s` first", a.Name, a.Workspace)
	}
	return nil
}

// offerFresh points out a large session, which is slow to resume, and reports
// whether the user wants a fresh one.
func (s *Supervisor) offerFresh(a *fleet.Agent, opts Launch) bool {
	limit := int64(s.fleet.Config.SessionWarnMB) << 20
	session := a.Pin
	ask := opts.Offer && s.user.Ask != nil
	if session == "" && ask && limit > 0 {
		session, _, _ = a.Home.Pins.Choose(a.ForResolver())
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
	return s.user.Ask("Start a fresh session that carries over its plan, checkpoints and files?")
}
