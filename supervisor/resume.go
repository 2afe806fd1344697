package supervisor

import (
	"cmp"
	"context"
	"fmt"

	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/proc"
)

// Resume brings back the agents that were drained, or that should be running
// and are not, and verifies each one's session and folder. With skipDrained,
// as at login, drained agents stay drained.
func (s *Supervisor) Resume(ctx context.Context, agents []string, skipDrained bool, done func(Outcome)) []Outcome {
	return sideBySide(agents, 3, func(name string) (o Outcome) {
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

func (s *Supervisor) resume(ctx context.Context, a *fleet.Agent, skipDrained bool) (o Outcome, err error) {
	drain := a.Record.Drain
	switch {
	case drain != nil && skipDrained:
		return outcome(a, "left drained"), nil
	case drain == nil && !a.Running() && !a.Wanted():
		return outcome(a, "left stopped"), nil
	}
	stored, want := a.Record, ""
	if a.Record.Drain = nil; drain != nil && !a.Running() {
		if !stored.Running {
			a.State = fleet.Stopped
			return outcome(a, "left stopped"), cmp.Or(s.checkNotMoving(a), s.fleet.State.SaveRecord(a.Record))
		}
		want = drain.Session
	}
	// The mark comes off only once the agent is up, so that one that fails or
	// is interrupted stays safe from launches, and is tried again.
	after, result, err := s.ensure(ctx, a, Launch{}, func(p *plan) error {
		if want != "" && a.Pin != "" && a.Pin != want {
			return fmt.Errorf("%s was drained on session %s, but its pin is now %s; settle it with `ca pin %[1]s <id>`", a.Name, want, a.Pin)
		}
		want = cmp.Or(want, p.session)
		p.session, p.record.Drain = want, drain
		return nil
	})
	if err != nil {
		return o, err
	}
	if drain != nil {
		r := s.fleet.Load(a.Name).Record
		if r.Drain = nil; r.Exists() {
			err = s.fleet.State.SaveRecord(r)
		}
	}
	if result == started {
		result, err = "resumed", cmp.Or(err, verify(after, want))
	}
	return outcome(after, result), err
}

// verify checks a resumed agent against what was recorded.
func verify(a *fleet.Agent, session string) error {
	if a.Session() != session {
		return fmt.Errorf("%s started, but not on session %s: %s; see `ca status %[1]s`", a.Name, session, a.Live.Shown.Evidence)
	}
	pid := a.Live.Inner().PID
	if dir := proc.Cwds([]int{pid})[pid]; !files.Same(dir, a.Workspace) {
		return fmt.Errorf("%s started, but runs in %q and not in %s; see `ca status %[1]s`", a.Name, dir, a.Workspace)
	}
	return nil
}
