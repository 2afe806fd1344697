package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/state"
)

// Drain is how to empty the fleet.
type Drain struct {
	// Timeout is how long busy agents are waited for. After it they are left
	// running, or ended if Force is set.
	Timeout time.Duration
	Force   bool
	// Progress, if set, is shown where every agent stands, after each change.
	Progress func([]Draining)
}

// Draining is where one agent stands in a drain.
type Draining struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Session is the one on screen.
	Session string `json:"session"`
	Pin     string `json:"pin"`
	// Busy is what ending it now would cost, and "" if it is safe.
	Busy string `json:"busy"`
	// Others are the other sessions open in its Copilot.
	Others []fleet.Other `json:"other_sessions"`
	// Result is "" in a dry run, then "waiting" or "stopping", and in the end
	// "drained", "left" or "failed".
	Result string `json:"result"`
}

// The results of a drain.
const (
	waiting  = "waiting"
	stopping = "stopping"
	drained  = "drained"
	left     = "left"
)

// drainQuiet lets someone who is typing get as far as a draft or a prompt.
const drainQuiet = 3 * time.Second

func assess(a *fleet.Agent) Draining {
	d := Draining{Name: a.Name, State: string(a.State), Session: a.Session(), Pin: a.Pin, Busy: busy(a), Others: []fleet.Other{}}
	if a.Live != nil {
		d.Others = append(d.Others, a.Live.Others...)
	}
	switch {
	case a.Blind != nil || a.Stray != nil:
		d.Busy = "it cannot be seen: " + a.Reason
	case a.RecordErr != nil:
		d.Busy = a.RecordErr.Error()
	case d.Busy != "":
	case a.State == fleet.Starting && !holding(a):
		d.Busy = "it is still starting"
	case a.Live != nil && a.Live.Typing(drainQuiet):
		d.Busy = "someone is typing"
	}
	return d
}

// Assess says what draining the agents now would cost, and changes nothing.
func (s *Supervisor) Assess(ctx context.Context, agents []string) ([]Draining, error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...), Careful: true})
	if err != nil {
		return nil, err
	}
	all := make([]Draining, len(snap.Agents))
	for i := range snap.Agents {
		all[i] = assess(&snap.Agents[i])
	}
	return all, snap.TmuxErr
}

// drainRun is one drain. Agents are watched together, with one look for all,
// and stopped side by side.
type drainRun struct {
	*Supervisor
	Drain
	mu   sync.Mutex
	rows []Draining
}

// Drain lets each agent finish its turn, records it, and stops it. A drained
// agent cannot be started until it is resumed. After an interruption it
// returns where each agent stands, and running it again finishes the job.
func (s *Supervisor) Drain(ctx context.Context, agents []string, how Drain) ([]Draining, error) {
	rows, err := s.Assess(ctx, agents)
	if err != nil {
		return nil, err
	}
	d := &drainRun{Supervisor: s, Drain: how, rows: slices.Clone(rows)}
	deadline := time.Now().Add(how.Timeout)
	var stoppers sync.WaitGroup
	for {
		late := !time.Now().Before(deadline)
		for _, row := range rows {
			switch {
			case row.Busy == "" || late && how.Force:
				row.Result = stopping
				d.set(row)
				stoppers.Go(func() { d.set(d.stopOne(ctx, row, late)) })
			case late:
				row.Result = left
				d.set(row)
			default:
				row.Result = waiting
				d.set(row)
			}
		}
		if len(d.with(waiting)) == 0 {
			stoppers.Wait()
		}
		if len(d.with(waiting)) == 0 || sleep(ctx, 300*time.Millisecond) != nil {
			break
		}
		// A failed look leaves the agents waiting, as ones that cannot be seen.
		rows, _ = s.Assess(ctx, d.with(waiting))
	}
	stoppers.Wait()
	for i := range d.rows {
		if d.rows[i].Result == waiting {
			d.rows[i].Result = left
		}
	}
	return d.rows, ctx.Err()
}

func (d *drainRun) set(row Draining) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.rows, func(r Draining) bool { return r.Name == row.Name })
	changed := d.rows[i].Result != row.Result || d.rows[i].Busy != row.Busy
	if d.rows[i] = row; changed && d.Progress != nil {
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

func (d *drainRun) stopOne(ctx context.Context, row Draining, late bool) Draining {
	err := d.withAgent(ctx, row.Name, func(a *fleet.Agent) error {
		if row = assess(a); row.Busy != "" && (!late || !d.Force) {
			return fault.New(fault.Busy, "%s", row.Busy)
		}
		err := d.drainAgent(ctx, a)
		row.Pin = a.Pin
		return err
	})
	switch {
	case err == nil:
		row.Result, row.State = drained, string(fleet.Drained)
	case errors.Is(err, context.Canceled):
		row.Result, row.Busy = left, "the drain was interrupted"
	case fault.CodeOf(err) == fault.Busy && late:
		row.Result = left
	case fault.CodeOf(err) == fault.Busy:
		row.Result = waiting
	default:
		row.Result, row.Busy = failed, err.Error()
	}
	return row
}

// drainAgent can be killed at any point and run again: the record is durable
// before any signal, and says which pane is still to be closed.
func (s *Supervisor) drainAgent(ctx context.Context, a *fleet.Agent) error {
	r, err := s.lastRecord(a)
	if err != nil {
		return err
	}
	if a.Running() || r.Drain == nil {
		// An agent that was stopped is marked too, to keep it out of a
		// half-moved folder, but resume will not start it.
		r.Running = a.Running() || a.Wanted()
		r.Drain = &state.Drain{At: time.Now(), Session: a.Pin, Pane: a.Run.Host}
		if a.Live != nil {
			r.Drain.Pane = paneProcess(a.Live.Pane)
		}
		if err := s.saveRecord(a, r); err != nil {
			return err
		}
		s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Drain, Session: a.Pin, Evidence: "its workspace is " + a.Workspace})
	}
	if err := s.end(ctx, a, syscall.SIGTERM, "`ca drain`"); err != nil {
		return err
	}
	if r.Drain.Pane.PID != 0 {
		s.closePane(context.WithoutCancel(ctx), r.Drain.Pane)
	}
	// The user may have switched session in the moment before the signal.
	after := s.fleet.Load(a.Name)
	if after.PinErr == nil && a.Running() && s.settlePin(&after) == nil && after.Pin != r.Drain.Session {
		r.Drain, a.Pin = &state.Drain{At: r.Drain.At, Session: after.Pin}, after.Pin
		return s.saveRecord(a, r)
	}
	return nil
}
