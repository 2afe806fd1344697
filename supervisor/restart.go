package supervisor

import (
	"context"
	"fmt"
	"slices"

	"ca/internal/api"
	"ca/resolver"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// Restart replaces an agent's program with a new process on the same session,
// or starts it if it is stopped. flags, unless nil, replace its own flags.
func (s *Supervisor) Restart(ctx context.Context, name string, flags []string, force bool) Outcome {
	if err := s.fleet.Home.CheckFlags(flags); err != nil {
		return failure(name, api.WithCode(api.ExitUsage, err))
	}
	r := &replacement{Supervisor: s, opts: Launch{Flags: flags}, choose: s.choosePlace}
	if err := s.passGate(ctx, name, r.passage(ctx, "Restart", "`ca restart`", force)); err != nil {
		return failure(name, err)
	}
	if r.wasRunning {
		return outcome(r.after, "restarted")
	}
	return outcome(r.after, started)
}

// Renew starts an agent on a fresh session, and retires the old one.
func (s *Supervisor) Renew(ctx context.Context, name string, how Renewal) Outcome {
	a, err := s.renew(ctx, name, how, Launch{})
	return report(name)(a, started, err)
}

func (s *Supervisor) renew(ctx context.Context, name string, how Renewal, opts Launch) (*fleet.Agent, error) {
	var old fleet.Place
	var oldHome fleet.Home
	r := &replacement{Supervisor: s, opts: opts, choose: func(a *fleet.Agent, p *plan) (err error) {
		old, oldHome = a.Place(), a.Home
		if old.Session == "" && a.PinErr == nil {
			if old.Session, _, err = a.Home.Pins.Choose(a.ForResolver()); err != nil {
				return err
			}
		}
		p.session, p.why, p.dir = p.home.Sessions().NewID(), "a fresh session from `ca new`", a.Workspace
		if !how.CarryOver {
			return nil
		}
		if !a.Home.Sessions().Has(old.Session) {
			return fmt.Errorf("%s has no session to carry over; run `ca new %[1]s` without --carry-over", name)
		}
		// It carries on the same work, so it does that in the same folder.
		p.prompt = a.Home.Sessions().CarryOverPrompt(old.Session)
		return s.chooseDir(a, p, old.Dir)
	}}
	p := r.passage(ctx, "Replace", "`ca new`", how.Force)
	start := p.finish
	p.finish = func(a *fleet.Agent) error {
		err := start(a)
		// A start that fell back to its old flags is an error, but on the new session.
		renewed := err == nil || r.after != nil && r.after.Session() == r.plan.session
		if renewed && oldHome.Sessions().Has(old.Session) {
			if err := resolver.Retire(r.after.Workspace, old.Session); err != nil {
				s.say("the old session %s was not retired: %v", old.Session, err)
			}
		}
		return err
	}
	err := s.passGate(ctx, name, p)
	return r.after, err
}

// replacement ends whatever an agent runs and starts it again under a host, in
// the same pane. Everything that can be checked is checked before the end.
type replacement struct {
	*Supervisor
	opts Launch
	// choose gives the plan its session and folder.
	choose func(*fleet.Agent, *plan) error

	plan       plan
	wasRunning bool
	after      *fleet.Agent
}

func (r *replacement) passage(ctx context.Context, verb, evidence string, force bool) passage {
	return passage{
		verb: verb, evidence: evidence, act: policy.Stop, op: host.Hold, force: force, mayAsk: true,
		check: func(a *fleet.Agent) error {
			_, err := r.prepare(ctx, a, r.opts)
			if err == nil {
				r.keychain.Do(r.unlockKeychain)
			}
			return err
		},
		prepare: func(a *fleet.Agent) error { return r.prepareStart(ctx, a) },
		finish: func(a *fleet.Agent) (err error) {
			r.wasRunning = a.Running()
			if r.wasRunning {
				// From here on, an interruption would leave the agent down.
				ctx = context.WithoutCancel(ctx)
			}
			r.after, err = r.start(ctx, a, r.plan)
			return err
		},
	}
}

func (r *replacement) prepareStart(ctx context.Context, a *fleet.Agent) (err error) {
	if r.plan, err = r.prepare(ctx, a, r.opts); err != nil {
		return err
	}
	if err := r.choose(a, &r.plan); err != nil || !a.Running() {
		return err
	}
	if err := r.checkFree(ctx, a, r.plan.home, r.plan.session); err != nil {
		return err
	}
	last, err := r.lastRecord(a)
	if err != nil {
		return err
	}
	r.plan.record.Spared, r.plan.cause = last.Spared, host.Restart
	if working := a.Home.MergeFlags(last.ConfigFlags, last.Flags); !slices.Equal(working, r.plan.mergedFlags()) {
		working = append([]string{}, working...)
		r.plan.fallback = &working
	}
	// A start needs to write. If that fails, better now than after the end.
	return r.fleet.State.SaveRecord(last)
}
