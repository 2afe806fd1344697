package machines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"ca/internal/api"
)

// The verbs that change agents on several machines.

func (m *machine) labelled(outcomes ...api.Outcome) []api.Outcome {
	all := slices.Clone(outcomes)
	for i := range all {
		all[i].Machine = m.label
	}
	return all
}

func (m *machine) labelDraining(rows []api.Draining) []api.Draining {
	all := slices.Clone(rows)
	for i := range all {
		all[i].Machine = m.label
	}
	return all
}

// outcomesOf gives every agent an outcome, even if some address is no good.
func (f *Fleet) outcomesOf(agents []string, do func(part) []api.Outcome) []api.Outcome {
	if len(agents) == 0 {
		return nil
	}
	all, err := gather(f, agents, nil, func(p part) ([]api.Outcome, error) { return p.labelled(do(p)...), nil })
	if err != nil {
		for _, address := range agents {
			all = append(all, api.Failure(address, err))
		}
	}
	return all
}

// Up implements api.Fleet.
func (f *Fleet) Up(ctx context.Context, agents []string, opts api.Launch, done func(api.Outcome)) ([]api.Outcome, error) {
	if opts.Session != "" && len(agents) > 1 {
		return nil, api.Errorf(api.ExitUsage, "--session is for one agent")
	}
	return gather(f, agents, f.all[:1], func(p part) (_ []api.Outcome, err error) {
		own := opts
		if own.Dir, err = f.path(p.machine, opts.Dir); err != nil {
			return nil, err
		}
		all, err := p.Up(ctx, p.agents, own, func(o api.Outcome) { done(p.labelled(o)[0]) })
		return p.labelled(all...), err
	})
}

// Stop implements api.Fleet.
func (f *Fleet) Stop(ctx context.Context, agents []string, force bool) []api.Outcome {
	return f.outcomesOf(agents, func(p part) []api.Outcome { return p.Stop(ctx, p.agents, force) })
}

// Sleep implements api.Fleet.
func (f *Fleet) Sleep(ctx context.Context, agents []string, force bool) []api.Outcome {
	return f.outcomesOf(agents, func(p part) []api.Outcome { return p.Sleep(ctx, p.agents, force) })
}

// Interrupt implements api.Fleet.
func (f *Fleet) Interrupt(ctx context.Context, agents []string) []api.Outcome {
	return f.outcomesOf(agents, func(p part) []api.Outcome { return p.Interrupt(ctx, p.agents) })
}

// BringBack implements api.Fleet.
func (f *Fleet) BringBack(ctx context.Context, agents []string, how api.Resumption, done func(api.Outcome)) []api.Outcome {
	return f.outcomesOf(agents, func(p part) []api.Outcome {
		return p.BringBack(ctx, p.agents, how, func(o api.Outcome) { done(p.labelled(o)[0]) })
	})
}

// RestartInTurn implements api.Fleet. The machines take turns too, so that a failure halts them all.
func (f *Fleet) RestartInTurn(ctx context.Context, agents []string, how api.Roll) (all []api.Outcome, _ error) {
	parts, err := f.split(agents, f.all[:1])
	for i, p := range parts {
		own := how
		if how.Progress != nil {
			own.Progress = func(latest []api.Outcome) { how.Progress(slices.Concat(all, p.labelled(latest...))) }
		}
		outcomes, err := p.RestartInTurn(ctx, p.agents, own)
		all = join([][]api.Outcome{all, p.labelled(outcomes...)})
		hasFailed := slices.ContainsFunc(outcomes, func(o api.Outcome) bool { return o.Err != nil && api.CodeOf(o.Err) != api.ExitBusy })
		if err == nil && !hasFailed {
			continue
		}
		for _, later := range parts[i+1:] {
			for _, name := range later.agents {
				all = append(all, later.labelled(api.Outcome{Name: name, Result: api.RollNotTried, State: string(api.Unknown)})...)
			}
			err = errors.Join(err, fmt.Errorf("the roll did not come to %s", later.name))
		}
		return all, err
	}
	return all, err
}

// Drain implements api.Fleet.
func (f *Fleet) Drain(ctx context.Context, agents []string, how api.Drain) ([]api.Draining, error) {
	var mu sync.Mutex
	latest := make([][]api.Draining, len(f.all))
	return gather(f, agents, f.all[:1], func(p part) ([]api.Draining, error) {
		own := how
		if how.Progress != nil {
			own.Progress = func(rows []api.Draining) {
				mu.Lock()
				defer mu.Unlock()
				latest[slices.Index(f.all, p.machine)] = p.labelDraining(rows)
				how.Progress(join(latest))
			}
		}
		rows, err := p.Drain(ctx, p.agents, own)
		return p.labelDraining(rows), err
	})
}

// CheckDrained implements api.Fleet.
func (f *Fleet) CheckDrained(ctx context.Context, agents []string, force bool) (api.Remains, error) {
	all := api.Remains{Findings: []api.Finding{}, Occupants: []api.Occupant{}}
	parts, err := f.split(agents, nil)
	if err != nil {
		return all, err
	}
	each, err := parallel(parts, func(p part) (api.Remains, error) { return p.CheckDrained(ctx, p.agents, force) })
	for i, remains := range each {
		parts[i].labelFindings(remains.Findings)
		all.Findings = append(all.Findings, remains.Findings...)
		for _, o := range remains.Occupants {
			o.Machine = parts[i].label
			all.Occupants = append(all.Occupants, o)
		}
	}
	return all, err
}
