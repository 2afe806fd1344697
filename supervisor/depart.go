package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// The source's part in a move to another machine. Its fence goes up before the program
// ends, and comes down only when the other machine has refused the ticket for good, or has
// itself been fenced for the way back.

// Depart waits until an agent is idle, fences it and stops it. It may be run again.
func (s *Supervisor) Depart(ctx context.Context, name string, how api.Departure) (api.Passport, error) {
	deadline, told := time.Now().Add(how.Timeout), ""
	for {
		late := !time.Now().Before(deadline)
		err := s.passGate(ctx, name, passage{
			verb: "Move", evidence: "`ca move --to " + how.To + "`", act: policy.Drain, op: host.Stop, force: how.Force && late,
			check: func(a *fleet.Agent) error {
				if ranBy(a) {
					return api.Errorf(api.ExitUsage, "%s cannot move itself, since that ends its turn; run it from outside", name)
				}
				return nil
			},
			prepare: func(a *fleet.Agent) error { return s.fence(a, how) },
			finish:  s.noteLeftBehind,
		})
		busy, isBusy := errors.AsType[*api.BusyError](err)
		switch {
		case err == nil:
			return s.Passport(ctx, name)
		case !isBusy || late:
			return api.Passport{}, err
		case busy.Blockers.String() != told:
			told = busy.Blockers.String()
			s.say("waiting for %s: %s", name, told)
		}
		if err := sleep(ctx, 300*time.Millisecond); err != nil {
			return api.Passport{}, err
		}
	}
}

func (s *Supervisor) fence(a *fleet.Agent, how api.Departure) error {
	if away := a.Record.Away; away != nil && away.Machine != how.Machine || a.Record.Incoming {
		return a.CheckHere()
	}
	// It may have been renamed or forgotten during the wait.
	if _, err := s.Known(a.Name); err != nil {
		return err
	}
	if err := s.checkNotMigrating(); err != nil {
		return err
	}
	r, err := s.lastRecord(a)
	if err != nil {
		return err
	}
	if r.Away == nil {
		r.Away = &state.Away{To: how.To, Machine: how.Machine, IsKnown: how.IsKnown, Drain: r.Drain, Ticket: rand.Text(), WasRunning: a.Running() || r.Running && a.Run.Phase != state.Exited}
	}
	r.Running, r.Drain = false, nil
	return s.saveRecord(a, r)
}

// noteLeftBehind lets the agent come back over its own copy, whatever has become of its history.
func (s *Supervisor) noteLeftBehind(a *fleet.Agent) error {
	ended := s.fleet.Load(a.Name)
	if ended.RecordErr != nil {
		return ended.RecordErr
	}
	// The user may have switched session in the moment before the signal.
	place, err := s.settle(&ended)
	r := ended.Record
	if err != nil || r.Away.Session != "" {
		return err
	}
	away := *r.Away
	away.Session, away.Size, r.Away = place.Session, ended.Home.Sessions().Size(place.Session), &away
	s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Move, Session: place.Session, Evidence: "it is fenced here, and leaves for " + away.To})
	return s.saveRecord(&ended, r)
}

// Settle ends a move: the fence stays if the agent has arrived, and is lifted if it never will.
func (s *Supervisor) Settle(ctx context.Context, name, ticket string, arrived bool) error {
	return s.withAgent(ctx, name, func(a *fleet.Agent) error {
		r := a.Record
		if r.Away == nil || r.Away.Ticket != ticket {
			return nil
		}
		away, evidence := *r.Away, "it has arrived on "+r.Away.To
		if away.Arrived, r.Away = true, &away; !arrived {
			r.Away, r.Drain, r.Running, evidence = nil, away.Drain, away.WasRunning, "its move to "+away.To+" was given up"
		}
		s.fleet.Journal.Add(journal.Entry{Agent: name, Kind: journal.Move, Session: a.Pin, Evidence: evidence})
		return s.saveRecord(a, r)
	})
}
