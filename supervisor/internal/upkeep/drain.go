package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

func assess(a *fleet.Agent) api.Draining {
	d := api.Draining{Name: a.Name, State: string(a.State), Session: a.SessionInPane(), Pin: a.Pin}
	d.Busy, d.Others = a.Against(policy.Drain).String(), a.OtherSessions()
	if a.RecordErr != nil && a.ObserveErr == nil {
		d.Busy = a.RecordErr.Error()
	}
	return d
}

// hasLeft is true of the copy of an agent that has gone to another machine. That is fenced already.
func hasLeft(a *fleet.Agent) bool { return a.Record.Away != nil && !a.Running() }

// observeForDrain leaves out the agents that have left.
func (u *Upkeep) observeForDrain(ctx context.Context, agents []string) (found []*fleet.Agent, _ error) {
	snap, err := u.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...), WithScreens: true})
	if err != nil {
		return nil, err
	}
	for _, a := range snap.Agents {
		if !hasLeft(a) {
			found = append(found, a)
		}
	}
	return found, snap.TmuxErr
}

// Assess says what draining the agents now would cost, and changes nothing.
func (u *Upkeep) Assess(ctx context.Context, agents []string, _ api.None) ([]api.Draining, error) {
	found, err := u.observeForDrain(ctx, agents)
	rows := []api.Draining{}
	for _, a := range found {
		row := assess(a)
		if a.Live != nil {
			// A log that cannot be read is among the blockers already.
			duties, _ := a.Live.ReadDuties(ctx)
			row.Schedules = duties.Schedules
		}
		rows = append(rows, row)
	}
	return rows, err
}

// Drain lets each agent finish its turn, records it, and stops it. A drained agent cannot be started
// until it is resumed. After an interruption it returns where each agent stands, and running it again
// finishes the job.
func (u *Upkeep) Drain(ctx context.Context, agents []string, how api.Drain) ([]api.Draining, error) {
	found, err := u.observeForDrain(ctx, agents)
	if err != nil {
		return nil, err
	}
	d := &draining{Upkeep: u, how: how, rows: []api.Draining{}}
	d.patience = gate.Patience{Began: u.Clock.Now(), Timeout: how.Timeout, Waiting: d.noteWaiting}
	var due []*fleet.Agent
	var waiting []string
	for _, a := range found {
		d.rows, waiting = append(d.rows, assess(a)), append(waiting, a.Name)
		if len(a.Against(policy.Drain)) == 0 {
			due = append(due, a)
		}
	}
	// Agents are watched together, and stopped side by side.
	var stoppers sync.WaitGroup
	for err == nil {
		for _, a := range due {
			waiting = slices.DeleteFunc(waiting, func(name string) bool { return name == a.Name })
			stoppers.Go(func() { d.stop(ctx, a) })
		}
		if len(waiting) == 0 {
			break
		}
		due, err = u.gate.WhenFree(ctx, d.patience.Watch(waiting...))
	}
	stoppers.Wait()
	for i, row := range d.rows {
		if slices.Contains(waiting, row.Name) {
			d.rows[i].Result = api.DrainLeft
		}
	}
	return d.rows, cmp.Or(ctx.Err(), err)
}

// draining is one drain.
type draining struct {
	*Upkeep
	how      api.Drain
	patience gate.Patience

	mu   sync.Mutex
	rows []api.Draining
}

func (d *draining) noteWaiting(a *fleet.Agent, _ api.Blockers) error {
	d.set(assess(a), api.DrainWaiting)
	return nil
}

// set gives an agent a result.
func (d *draining) set(row api.Draining, result string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.rows, func(r api.Draining) bool { return r.Name == row.Name })
	changed := d.rows[i].Result != result || d.rows[i].Busy != row.Busy
	row.Result = result
	d.rows[i] = row
	if changed && d.how.Progress != nil {
		d.how.Progress(slices.Clone(d.rows))
	}
}

// drop leaves an agent out of the drain.
func (d *draining) drop(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rows = slices.DeleteFunc(d.rows, func(r api.Draining) bool { return r.Name == name })
}

var errHasLeft = errors.New("it has left for another machine")

// stop can be killed at any point and run again: the record is durable before any signal, and says
// which pane is still to be closed.
func (d *draining) stop(ctx context.Context, a *fleet.Agent) {
	row, marked := assess(a), false
	err := d.gate.PassWhenFree(ctx, a.Name, gate.Passage{
		Verb: "Drain", Evidence: "`ca drain`", Op: host.Stop, Force: d.how.Force,
		Prepare: func(_ context.Context, a *fleet.Agent) (err error) {
			if hasLeft(a) {
				return errHasLeft
			}
			row = assess(a)
			d.set(row, api.DrainStopping)
			marked, err = d.markDrained(a)
			return err
		},
		Finish: func(ctx context.Context, a *fleet.Agent) error {
			if marked {
				d.Note(journal.Drain, a.Name, a.Pin, "its workspace is "+a.Workspace)
			}
			err := d.finishDrain(context.WithoutCancel(ctx), a)
			row.Pin = a.Pin
			return err
		},
	}, d.patience)

	result := api.DrainLeft
	switch busy, isBusy := errors.AsType[*api.BusyError](err); {
	case err == nil:
		result, row.State = api.DrainDone, string(api.Drained)
	case errors.Is(err, errHasLeft):
		d.User.Say("%s is not drained, since %v", a.Name, err)
		d.drop(a.Name)
		return
	case errors.Is(err, context.Canceled):
		row.Busy = "the drain was interrupted"
	case isBusy:
		row.Busy = busy.Blockers.String()
	case errors.Is(err, gate.ErrChanged) || errors.Is(err, context.DeadlineExceeded):
		row.Busy = err.Error()
	default:
		result, row.Busy = api.DrainFailed, err.Error()
	}
	d.set(row, result)
}

// markDrained reports whether the agent had no such mark yet, or ran in spite of it.
func (u *Upkeep) markDrained(a *fleet.Agent) (bool, error) {
	r, err := u.LastRecord(a)
	if err != nil || !a.Running() && r.Drain != nil {
		return false, err
	}
	// An agent that was stopped is marked too, to keep it out of a half-moved
	// folder, but resume will not start it.
	r.Running = a.Running() || a.Wanted()
	r.Drain = &state.Drain{At: u.Clock.Now(), Session: a.Pin, Pane: a.Run.Host}
	if a.Live != nil {
		pane, _ := proc.Lookup(a.Live.Pane.PID)
		r.Drain.Pane = pane.ID
	}
	return true, u.SaveRecord(a, r)
}

func (u *Upkeep) finishDrain(ctx context.Context, a *fleet.Agent) error {
	r := a.Record
	// A host's pane has been closed with it.
	if r.Drain.Pane.PID != 0 && !a.Hosted() {
		u.gate.ClosePane(ctx, r.Drain.Pane)
	}
	// The user may have switched session in the moment before the signal.
	after := u.Load(a.Name)
	if after.PinErr != nil || !a.Running() {
		return nil
	}
	place := after.Place()
	if place.Session == r.Drain.Session {
		return nil
	}
	if _, err := u.SettlePlace(after); err != nil {
		return err
	}
	r.Drain, a.Pin = &state.Drain{At: r.Drain.At, Session: after.Pin}, after.Pin
	return u.SaveRecord(a, r)
}
