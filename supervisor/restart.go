package supervisor

import (
	"context"
	"fmt"

	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// Restart replaces an agent's program with a new process on the same session,
// or starts it if it is stopped. flags, unless nil, replace its own flags. If the
// caller runs under that very program, the restart is only scheduled.
func (s *Supervisor) Restart(ctx context.Context, name string, flags []string, force bool) Outcome {
	return s.replaceOrSchedule(ctx, name, state.Request{Flags: flags, Force: force})
}

// Renew is Restart on a fresh session. It retires the old one.
func (s *Supervisor) Renew(ctx context.Context, name string, how Renewal) Outcome {
	return s.replaceOrSchedule(ctx, name, state.Request{Fresh: true, CarryOver: how.CarryOver, Force: how.Force})
}

// replaceOrSchedule carries out a request, unless it comes from the agent itself.
func (s *Supervisor) replaceOrSchedule(ctx context.Context, name string, request state.Request) Outcome {
	a, err := s.fleet.Look(ctx, name, false)
	if err != nil {
		return failure(name, err)
	}
	if err := a.Home.CheckFlags(request.Flags); err != nil {
		return failure(name, api.WithCode(api.ExitUsage, err))
	}
	r := s.replacementFor(request, Launch{})
	if ranBy(a) {
		if err := s.schedule(ctx, a, r); err != nil {
			return failure(name, err)
		}
		o := outcome(a, api.Scheduled)
		o.Detail = describeScheduled(request)
		return o
	}
	err = s.passGate(ctx, name, r.passage(ctx))
	if r.wasRunning && !request.Fresh {
		return report(name)(r.after, restarted, err)
	}
	return report(name)(r.after, started, err)
}

// replacement ends whatever an agent runs and starts it again under a host, in
// the same pane. Everything that can be checked is checked before the end.
type replacement struct {
	*Supervisor
	request state.Request
	opts    Launch
	// quiet, asleep and keepsHost are as in a plan.
	quiet, asleep, keepsHost bool
	// guard, if set, is asked at each look whether to go on.
	guard func(*fleet.Agent) error

	plan plan
	// retiring is the session that a fresh one takes over from, or "".
	retiring   string
	wasRunning bool
	after      *fleet.Agent
}

func (s *Supervisor) replacementFor(request state.Request, opts Launch) *replacement {
	if request.Flags != nil {
		opts.Flags = request.Flags
	}
	opts.Fresh = request.Fresh
	return &replacement{Supervisor: s, request: request, opts: opts}
}

func (r *replacement) passage(ctx context.Context) passage {
	p := passage{
		verb: "Restart", evidence: "`" + r.request.Command() + "`", act: policy.Stop, op: host.Hold, force: r.request.Force, mayAsk: true,
		check: func(a *fleet.Agent) error {
			if err := r.askGuard(a); err != nil {
				return err
			}
			_, err := r.prepare(ctx, a, r.opts)
			return err
		},
		prepare: func(a *fleet.Agent) error { return r.prepareStart(ctx, a) },
		finish:  func(a *fleet.Agent) error { return r.finish(ctx, a) },
	}
	if r.request.Fresh {
		p.verb = "Replace"
	}
	return p
}

func (r *replacement) askGuard(a *fleet.Agent) error {
	if r.guard == nil {
		return nil
	}
	return r.guard(a)
}

func (r *replacement) prepareStart(ctx context.Context, a *fleet.Agent) (err error) {
	if err := r.askGuard(a); err != nil {
		return err
	}
	if r.plan, err = r.prepare(ctx, a, r.opts); err != nil {
		return err
	}
	choose := r.choosePlace
	if r.request.Fresh {
		choose = r.chooseFresh
	}
	r.plan.quiet, r.plan.asleep, r.plan.keepsHost = r.quiet, r.asleep, r.keepsHost || a.Asleep()
	if err := choose(a, &r.plan); err != nil || !a.Running() {
		return err
	}
	// The start plans its recipe again, from the last look at the screen.
	if err := r.planRecipe(a, &r.plan); err != nil {
		return err
	}
	if err := r.freeSession(ctx, a, r.plan.home, r.plan.session); err != nil {
		return err
	}
	last, err := r.recordBeforeEnd(a)
	if err != nil {
		return err
	}
	r.plan.record.Spared, r.plan.cause, r.plan.replaces = last.Spared, host.Restart, true
	return nil
}

func (r *replacement) chooseFresh(a *fleet.Agent, p *plan) (err error) {
	old := a.Place()
	if old.Session == "" && a.PinErr == nil {
		if old.Session, _, err = r.fleet.Choose(a, a.Home); err != nil {
			return err
		}
	}
	r.retiring = ""
	if a.Home.Sessions().Has(old.Session) {
		r.retiring = old.Session
	}
	p.session, p.why, p.dir = p.home.FreshID(), "`ca new`", a.Workspace
	switch {
	case !r.request.CarryOver:
		return nil
	case r.retiring == "":
		return fmt.Errorf("%s has no session to carry over; run `ca new %[1]s` without --carry-over", a.Name)
	}
	// It carries on the same work, so it does that in the same folder.
	p.prompt = a.Home.Sessions().CarryOverPrompt(old.Session)
	return r.chooseDir(a, p, old.Dir)
}

func (r *replacement) finish(ctx context.Context, a *fleet.Agent) (err error) {
	r.wasRunning = a.Running()
	if r.wasRunning {
		// From here on, an interruption would leave the agent down.
		ctx = context.WithoutCancel(ctx)
	}
	r.after, err = r.start(ctx, a, r.plan)
	// A start that fell back to its old flags is an error, but on the new session.
	if err == nil || r.after != nil && r.after.Session() != "" && r.after.Session() != r.retiring {
		if err := r.fleet.State.Remember(a.Name, state.Past{Session: r.retiring, Retired: true}); err != nil {
			r.say("the old session %s was not retired: %v", r.retiring, err)
		}
	}
	return err
}
