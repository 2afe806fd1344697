package transfer

import (
	"context"
	"crypto/rand"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
)

// The source's part in a move to another machine. Its fence goes up before the program
// ends, and comes down only when the other machine has refused the ticket for good, or has
// itself been fenced for the way back.

// Depart waits until an agent is idle, fences it and stops it. It may be run again.
func (t *Transfer) Depart(ctx context.Context, name string, how api.Departure) (api.Passport, error) {
	told := ""
	waiting := func(_ *fleet.Agent, blockers api.Blockers) error {
		if blockers.String() != told {
			told = blockers.String()
			t.User.Say("waiting for %s: %s", name, told)
		}
		return nil
	}
	err := t.gate.PassWhenFree(ctx, name, gate.Passage{
		Verb: "Move", Evidence: "`ca move --to " + how.To + "`", Op: host.Stop, Force: how.Force,
		Check: func(_ context.Context, a *fleet.Agent) error {
			if core.IsCalledFrom(a) {
				return api.Errorf(api.ExitUsage, "%s cannot move itself, since that ends its turn; run it from outside", name)
			}
			return nil
		},
		Prepare: func(_ context.Context, a *fleet.Agent) error { return t.fence(a, how) },
		Finish:  t.noteLeftBehind,
	}, gate.Patience{Began: t.Clock.Now(), Timeout: how.Timeout, Waiting: waiting})
	if err != nil {
		return api.Passport{}, core.TimedOut(err, "%s was not moved", name)
	}
	return t.Passport(ctx, name)
}

func (t *Transfer) fence(a *fleet.Agent, how api.Departure) error {
	if away := a.Record.Away; away != nil && away.Machine != how.Machine || a.Record.Incoming {
		return core.CheckHere(a)
	}
	if err := t.Holds().Named(a.Name).Err(); err != nil {
		return err
	}
	r, err := t.LastRecord(a)
	if err != nil {
		return err
	}
	if r.Away == nil {
		r.Away = &state.Away{To: how.To, Machine: how.Machine, IsKnown: how.IsKnown, Drain: r.Drain, Ticket: rand.Text()}
		r.Away.WasRunning = a.Running() || r.Running && a.Run.Phase != state.Exited
	}
	r.Running, r.Drain = false, nil
	return t.SaveRecord(a, r)
}

// noteLeftBehind lets the agent come back over its own copy, whatever has become of its history.
func (t *Transfer) noteLeftBehind(_ context.Context, a *fleet.Agent) error {
	ended, place, err := t.AfterEnd(a.Name)
	r := ended.Record
	if err != nil || r.Away.Session != "" {
		return err
	}
	away := *r.Away
	away.Session, away.Size, r.Away = place.Session, ended.Home.Sessions().Size(place.Session), &away
	t.Note(journal.Move, a.Name, place.Session, "it is fenced here, and leaves for "+away.To)
	return t.SaveRecord(ended, r)
}

// Settle ends a move: the fence stays if the agent has arrived, and is lifted if it never will.
func (t *Transfer) Settle(ctx context.Context, name string, how api.Settlement) error {
	return t.WithAgent(ctx, name, func(a *fleet.Agent) error {
		r := a.Record
		if r.Away == nil || r.Away.Ticket != how.Ticket {
			return nil
		}
		away, evidence := *r.Away, "it has arrived on "+r.Away.To
		away.Arrived, r.Away = true, &away
		if !how.Arrived {
			r.Away, r.Drain, r.Running, evidence = nil, away.Drain, away.WasRunning, "its move to "+away.To+" was given up"
		}
		t.Note(journal.Move, name, a.Pin, evidence)
		return t.SaveRecord(a, r)
	})
}
