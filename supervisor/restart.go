package supervisor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/program/copilot"
	"ca/resolver"
	"ca/supervisor/internal/host"
)

// Restart replaces an agent's Copilot with a new process on the same session,
// or starts it if it is stopped. flags, unless nil, replace its own flags.
func (s *Supervisor) Restart(ctx context.Context, name string, flags []string, force bool) Outcome {
	if err := copilot.CheckExtra(flags); err != nil {
		return failure(name, fault.With(fault.Usage, err))
	}
	var after *fleet.Agent
	result := "restarted"
	err := s.withAgent(ctx, name, func(a *fleet.Agent) (err error) {
		if !a.Running() {
			after, result, err = s.ensure(ctx, a, Launch{Flags: flags}, nil)
			return err
		}
		if err := s.confirm(a, "Restart", force); err != nil {
			return err
		}
		after, err = s.replace(ctx, a, Launch{Flags: flags}, "`ca restart`", func(p *plan) (err error) {
			if p.session, p.why = a.Session(), "it was on screen"; p.session == "" {
				p.session, p.why, err = s.chooseSession(a)
			}
			return err
		})
		return err
	})
	return report(name)(after, result, err)
}

// replace ends whatever the agent runs and starts it again under a host, in
// the same pane. Everything that can be checked is checked before the end.
func (s *Supervisor) replace(ctx context.Context, a *fleet.Agent, opts Launch, evidence string, choose func(*plan) error) (*fleet.Agent, error) {
	p, err := s.prepare(ctx, a, opts)
	if err != nil {
		return nil, err
	}
	if err := choose(&p); err != nil {
		return nil, err
	}
	if a.Running() {
		if err := s.checkFree(ctx, a, p.session); err != nil {
			return nil, err
		}
		last, err := s.lastRecord(a)
		if err == nil {
			p.record.Spared = last.Spared
			// A start needs to write. If that fails, better now than after the end.
			err = s.fleet.State.SaveRecord(last)
		}
		if err != nil {
			return nil, err
		}
		// Past this point an interruption would leave the agent down.
		ctx = context.WithoutCancel(ctx)
		if err := s.end(ctx, a, host.Hold, evidence); err != nil {
			return nil, err
		}
	}
	return s.start(ctx, a, p)
}

// Renewal is how to move an agent to a fresh session.
type Renewal struct {
	// CarryOver opens it with a prompt that points at the old one's notes.
	CarryOver bool
	Force     bool
}

// Renew starts an agent on a fresh session, and retires the old one.
func (s *Supervisor) Renew(ctx context.Context, name string, how Renewal) Outcome {
	a, err := s.renew(ctx, name, how, Launch{})
	return report(name)(a, started, err)
}

func (s *Supervisor) renew(ctx context.Context, name string, how Renewal, opts Launch) (after *fleet.Agent, err error) {
	err = s.withAgent(ctx, name, func(a *fleet.Agent) error {
		if err := s.confirm(a, "Replace", how.Force); err != nil {
			return err
		}
		pinned, _ := s.pinOf(a)
		old := cmp.Or(a.Session(), pinned)
		if old == "" && a.PinErr == nil {
			if old, _, err = s.fleet.Pins.Choose(a.ForResolver()); err != nil {
				return err
			}
		}
		if how.CarryOver && !s.fleet.Home.Has(old) {
			return fmt.Errorf("%s has no session to carry over; run `ca new %[1]s` without --carry-over", name)
		}
		after, err = s.replace(ctx, a, opts, "`ca new`", func(p *plan) error {
			if p.session, p.why = uuid.NewString(), "a fresh session from `ca new`"; how.CarryOver {
				p.prompt = s.fleet.Home.CarryOverPrompt(old)
			}
			return nil
		})
		if err != nil || !s.fleet.Home.Has(old) {
			return err
		}
		if err := resolver.Retire(a.Workspace, old); err != nil {
			s.say("the old session %s was not retired: %v", old, err)
		}
		return nil
	})
	return after, err
}
