package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

func assess(a *fleet.Agent) Draining {
	d := Draining{Name: a.Name, State: string(a.State), Session: a.SessionInPane(), Pin: a.Pin, Busy: a.Against(policy.Drain).String(), Others: others(a)}
	if a.RecordErr != nil && a.ObserveErr == nil {
		d.Busy = a.RecordErr.Error()
	}
	return d
}

// Assess says what draining the agents now would cost, and changes nothing.
func (s *Supervisor) Assess(ctx context.Context, agents []string) ([]Draining, error) {
	return s.assessEach(ctx, agents, func(a *fleet.Agent) Draining {
		row := assess(a)
		if a.Live != nil {
			// A log that cannot be read is among the blockers already.
			duties, _ := a.Live.ReadDuties(ctx)
			row.Schedules = duties.Schedules
		}
		return row
	})
}

func (s *Supervisor) assessEach(ctx context.Context, agents []string, assess func(*fleet.Agent) Draining) ([]Draining, error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...), WithScreens: true})
	if err != nil {
		return nil, err
	}
	all := []Draining{}
	for i := range snap.Agents {
		// The copy of one that has moved is fenced already.
		if a := &snap.Agents[i]; a.Record.Away == nil || a.Running() {
			all = append(all, assess(a))
		}
	}
	return all, snap.TmuxErr
}

// drainRun is one drain. Agents are watched together, with one look for all,
// and stopped side by side.
type drainRun struct {
	*Supervisor
	Drain
	deadline time.Time
	mu       sync.Mutex
	rows     []Draining
}

// Drain lets each agent finish its turn, records it, and stops it. A drained
// agent cannot be started until it is resumed. After an interruption it
// returns where each agent stands, and running it again finishes the job.
func (s *Supervisor) Drain(ctx context.Context, agents []string, how Drain) ([]Draining, error) {
	rows, err := s.assessEach(ctx, agents, assess)
	if err != nil {
		return nil, err
	}
	d := &drainRun{Supervisor: s, Drain: how, rows: slices.Clone(rows), deadline: time.Now().Add(how.Timeout)}
	var stoppers sync.WaitGroup
	for {
		late := !time.Now().Before(d.deadline)
		for _, row := range rows {
			switch {
			case row.Busy == "" || late && how.Force:
				row.Result = api.DrainStopping
				d.set(row)
				stoppers.Go(func() { d.set(d.stopOne(ctx, row, late)) })
			case late:
				row.Result = api.DrainLeft
				d.set(row)
			default:
				row.Result = api.DrainWaiting
				d.set(row)
			}
		}
		if len(d.with(api.DrainWaiting)) == 0 {
			stoppers.Wait()
		}
		if len(d.with(api.DrainWaiting)) == 0 || sleep(ctx, 300*time.Millisecond) != nil {
			break
		}
		rows = d.lookAgain(ctx)
	}
	stoppers.Wait()
	for i := range d.rows {
		if d.rows[i].Result == api.DrainWaiting {
			d.rows[i].Result = api.DrainLeft
		}
	}
	return d.rows, ctx.Err()
}

// lookAgain assesses the agents that are waiting. If that fails they go on
// waiting, as ones that cannot be seen.
func (d *drainRun) lookAgain(ctx context.Context) []Draining {
	waiting := d.with(api.DrainWaiting)
	rows, err := d.assessEach(ctx, waiting, assess)
	if rows != nil || err == nil || ctx.Err() != nil {
		return rows
	}
	for _, name := range waiting {
		rows = append(rows, Draining{Name: name, State: string(api.Unknown), Busy: "it cannot be seen: " + err.Error()})
	}
	return rows
}

func (d *drainRun) set(row Draining) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.rows, func(r Draining) bool { return r.Name == row.Name })
	changed := d.rows[i].Result != row.Result || d.rows[i].Busy != row.Busy
	d.rows[i] = row
	if changed && d.Progress != nil {
		d.Progress(slices.Clone(d.rows))
	}
}

func (d *drainRun) with(result string) (agents []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, row := range d.rows {
		if row.Result == result {
			agents = append(agents, row.Name)
		}
	}
	return agents
}

// lockDeadline is the drain's own, but leaves time for a command that holds an
// agent's lock only briefly. With no timeout to obey, it waits out a start.
func (d *drainRun) lockDeadline() time.Time {
	patience := time.Second
	if d.Timeout == 0 {
		patience = lockPatience
	}
	if soonest := time.Now().Add(patience); soonest.After(d.deadline) {
		return soonest
	}
	return d.deadline
}

// stopOne can be killed at any point and run again: the record is durable before
// any signal, and says which pane is still to be closed.
func (d *drainRun) stopOne(ctx context.Context, row Draining, late bool) Draining {
	marked := false
	err := d.passGate(ctx, row.Name, passage{
		verb: "Drain", evidence: "`ca drain`", act: policy.Drain, op: host.Stop, force: late && d.Force, lockDeadline: d.lockDeadline(),
		prepare: func(a *fleet.Agent) (err error) {
			row = assess(a)
			marked, err = d.markDrained(a)
			return err
		},
		finish: func(a *fleet.Agent) error {
			if marked {
				d.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Drain, Session: a.Pin, Evidence: "its workspace is " + a.Workspace})
			}
			err := d.finishDrain(context.WithoutCancel(ctx), a)
			row.Pin = a.Pin
			return err
		},
	})
	busy, isBusy := errors.AsType[*api.BusyError](err)
	switch {
	case err == nil:
		row.Result, row.State = api.DrainDone, string(api.Drained)
	case errors.Is(err, context.Canceled):
		row.Result, row.Busy = api.DrainLeft, "the drain was interrupted"
	case isBusy && late:
		row.Result, row.Busy = api.DrainLeft, busy.Blockers.String()
	case isBusy:
		row.Result, row.Busy = api.DrainWaiting, busy.Blockers.String()
	case errors.Is(err, errChanged) || errors.Is(err, context.DeadlineExceeded):
		row.Result, row.Busy = api.DrainLeft, err.Error()
	default:
		row.Result, row.Busy = api.DrainFailed, err.Error()
	}
	return row
}

// markDrained reports whether the agent had no such mark yet, or ran in spite of it.
func (s *Supervisor) markDrained(a *fleet.Agent) (bool, error) {
	r, err := s.lastRecord(a)
	if err != nil || !a.Running() && r.Drain != nil {
		return false, err
	}
	// An agent that was stopped is marked too, to keep it out of a half-moved
	// folder, but resume will not start it.
	r.Running = a.Running() || a.Wanted()
	r.Drain = &state.Drain{At: time.Now(), Session: a.Pin, Pane: a.Run.Host}
	if a.Live != nil {
		pane, _ := proc.Lookup(a.Live.Pane.PID)
		r.Drain.Pane = pane.ID
	}
	return true, s.saveRecord(a, r)
}

func (s *Supervisor) finishDrain(ctx context.Context, a *fleet.Agent) error {
	r := a.Record
	// A host's pane has been closed with it.
	if r.Drain.Pane.PID != 0 && !a.Hosted() {
		s.closePane(ctx, r.Drain.Pane)
	}
	// The user may have switched session in the moment before the signal.
	after := s.fleet.Load(a.Name)
	if after.PinErr != nil || !a.Running() {
		return nil
	}
	place := after.Place()
	if place.Session == r.Drain.Session {
		return nil
	}
	if _, err := s.settle(&after); err != nil {
		return err
	}
	r.Drain, a.Pin = &state.Drain{At: r.Drain.At, Session: after.Pin}, after.Pin
	return s.saveRecord(a, r)
}
