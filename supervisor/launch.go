package supervisor

import (
	"context"
	"errors"
	"time"

	"ca/internal/fault"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/names"
	"ca/internal/program/copilot"
	"ca/internal/render"
	"ca/internal/state"
)

// Launch is what a user may add to a start.
type Launch struct {
	// Dir is the workspace of a new agent, as an absolute path.
	Dir string
	// Flags, unless nil, replace the agent's own flags for Copilot.
	Flags []string
	// Offer asks whether to leave a large session for a fresh one.
	Offer bool
}

// Up makes sure that each agent runs, and returns when each is ready, is at a
// dialog or has failed. done is called as each gets there.
func (s *Supervisor) Up(ctx context.Context, agents []string, opts Launch, done func(Outcome)) ([]Outcome, error) {
	errs := []error{copilot.CheckExtra(opts.Flags)}
	for _, name := range agents {
		errs = append(errs, names.Check(name))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fault.With(fault.Usage, err)
	}
	// The start slots are the limit. A third agent gets ready meanwhile.
	return sideBySide(agents, 3, func(name string) Outcome {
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
	case a.Blind != nil && s.fleet.Tmux.Bin == "":
		return nil, "", a.Blind
	case a.Live != nil && a.State != fleet.Starting && opts.Flags == nil && !s.needsAdopting(a):
		return a, alreadyRunning, nil
	case a.State == fleet.Stopped || a.State == fleet.Crashed || a.State == fleet.Drained:
		if _, err := s.prepare(ctx, a, opts); err != nil {
			return nil, "", err
		}
		if _, err := s.pinOf(a); err != nil {
			return nil, "", err
		}
		if s.offerFresh(a, opts) {
			a, err = s.renew(ctx, name, Renewal{CarryOver: true}, opts)
			return a, started, err
		}
	}
	err = s.withAgent(ctx, name, func(locked *fleet.Agent) (err error) {
		a, result, err = s.ensure(ctx, locked, opts, nil)
		return err
	})
	return a, result, err
}

// ensure starts the agent unless a Copilot already runs in one of its panes.
// adjust, if given, may change or refuse the start. The caller holds the lock.
func (s *Supervisor) ensure(ctx context.Context, a *fleet.Agent, opts Launch, adjust func(*plan) error) (*fleet.Agent, string, error) {
	a, err := s.outwaitStart(ctx, a)
	if err != nil {
		return nil, "", err
	}
	if a.Live != nil {
		if opts.Flags != nil {
			s.say("%s is running with its earlier flags; `ca restart %[1]s -- <flags>` changes them", a.Name)
		}
		if a.PinErr != nil {
			s.say("%v", a.PinErr)
		} else if err := s.adopt(a); err != nil {
			s.say("%v", err)
		}
		return a, alreadyRunning, nil
	}
	p, err := s.prepare(ctx, a, opts)
	if err == nil {
		p.session, p.why, err = s.chooseSession(a)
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

// outwaitStart waits while the agent is starting, as after a crash, to see what
// comes of it. A host that only holds its pane open is not a start.
func (s *Supervisor) outwaitStart(ctx context.Context, a *fleet.Agent) (_ *fleet.Agent, err error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for name := a.Name; a.State == fleet.Starting && !holding(a); {
		if err = sleep(ctx, 100*time.Millisecond); err == nil {
			a, err = s.look(ctx, name)
		}
		if err != nil {
			return nil, timedOut(err, "%s is still starting; look at it with `ca status %[1]s`", name)
		}
	}
	return a, nil
}

func holding(a *fleet.Agent) bool {
	return a.Host != nil && a.Live == nil && a.Run.Host == a.Host.ID && a.Run.Phase == state.Stopped
}

// checkDir applies --dir, which only a new agent may take.
func (s *Supervisor) checkDir(a *fleet.Agent, dir string) error {
	fixed := a.Record.Workspace != "" || s.fleet.Config.Dir(a.Name) != "" || a.Running()
	if dir != "" && fixed && !files.Same(dir, a.Workspace) {
		return fault.New(fault.Usage, "%s already has the workspace %s; move it with `ca migrate`, or `ca forget %[1]s` first", a.Name, a.Workspace)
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
		session, _, _ = s.fleet.Pins.Choose(a.ForResolver())
	}
	size := s.fleet.Home.EventsSize(session)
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
