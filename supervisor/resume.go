package supervisor

import (
	"context"
	"fmt"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
)

// Resume brings back the agents that were drained, or that should be running
// and are not, and verifies each one's session and folder. With skipDrained,
// as at login, drained agents stay drained.
func (s *Supervisor) Resume(ctx context.Context, agents []string, skipDrained bool, done func(Outcome)) []Outcome {
	return parallel(agents, 3, func(name string) (o Outcome) {
		err := s.withAgent(ctx, name, func(a *fleet.Agent) (err error) {
			o, err = s.resume(ctx, a, skipDrained)
			return err
		})
		if err != nil {
			o = failure(name, err)
		}
		done(o)
		return o
	})
}

// resume lifts a drain last of all, so that an agent that fails or is
// interrupted stays safe from launches, and is tried again.
func (s *Supervisor) resume(ctx context.Context, a *fleet.Agent, skipDrained bool) (Outcome, error) {
	drain := a.Record.Drain
	switch {
	case drain != nil && skipDrained:
		return outcome(a, "left drained"), nil
	case drain == nil && !a.Running() && !a.Wanted():
		return outcome(a, "left stopped"), nil
	}
	a.Record.Drain = nil
	if err := s.checkNotMoving(a); err != nil && drain != nil {
		return Outcome{}, err
	}
	if !a.Running() && !a.Record.Running {
		a.State = api.Stopped
		return outcome(a, "left stopped"), s.liftDrain(a.Name)
	}
	var planned plan
	after, result, err := s.ensure(ctx, a, Launch{}, func(p *plan) error {
		if drain != nil && drain.Session != "" && a.Pin != "" && a.Pin != drain.Session {
			return fmt.Errorf("%s was drained on session %s, but its pin is now %s; settle it with `ca pin %[1]s <id>`", a.Name, drain.Session, a.Pin)
		}
		if drain != nil && drain.Session != "" && p.session != drain.Session {
			if err := s.chooseDrained(a, p, drain.Session); err != nil {
				return err
			}
		}
		p.record.Drain = drain
		planned = *p
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	if result == started {
		if err := verify(after, planned); err != nil {
			return Outcome{}, err
		}
		result = "resumed"
	}
	return outcome(after, result), s.liftDrain(a.Name)
}

func (s *Supervisor) liftDrain(name string) error {
	r, err := s.fleet.State.Record(name)
	if err != nil || r.Drain == nil {
		return err
	}
	r.Drain = nil
	return s.fleet.State.SaveRecord(r)
}

// verify checks a resumed agent against what was recorded.
func verify(a *fleet.Agent, p plan) error {
	if a.Session() != p.session {
		return fmt.Errorf("%s started, but not on session %s: %s; see `ca status %[1]s`", a.Name, p.session, a.Live.Shown.Evidence)
	}
	if dir := proc.Local.Cwd(a.Live.Inner().PID); !files.Same(dir, p.dir) {
		return fmt.Errorf("%s started, but runs in %q and not in %s; see `ca status %[1]s`", a.Name, dir, p.dir)
	}
	return nil
}
