package machines

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/cmd/ca/internal/remote"
	"ca/internal/api"
)

// The verbs that look at several machines.

// List implements api.Fleet. A machine that does not answer makes it incomplete, and does not fail it.
func (f *Fleet) List(ctx context.Context, opts api.ListOptions) (all api.Listing, _ error) {
	parts, err := f.split(opts.Agents, f.looking())
	if err != nil {
		return all, err
	}
	listings, err := parallel(parts, func(p part) (api.Listing, error) {
		if f.live != nil && p.far != nil {
			return f.live.list(ctx, p, opts), nil
		}
		return p.list(ctx, opts)
	})
	for _, listing := range listings {
		all.Agents = join([][]api.Agent{all.Agents, listing.Agents})
		all.Incomplete = strings.TrimSpace(all.Incomplete + "\n" + listing.Incomplete)
	}
	return all, err
}

func (p part) list(ctx context.Context, opts api.ListOptions) (api.Listing, error) {
	opts.Agents = p.agents
	listing, err := p.List(ctx, opts)
	if p.far != nil && err != nil && listing.Agents == nil && ctx.Err() == nil {
		return api.Listing{Agents: p.unknown(api.NoAnswer), Incomplete: err.Error()}, nil
	}
	for i := range listing.Agents {
		listing.Agents[i].Machine = p.name
	}
	return listing, err
}

// Examine implements api.Fleet. A machine that does not answer is a fault.
func (f *Fleet) Examine(ctx context.Context, how api.Examination) (all api.Report, _ error) {
	covered := f.looking()
	if how.Fix {
		covered = f.acting()
	}
	parts, err := f.split(how.Agents, covered)
	if err != nil {
		return all, err
	}
	reports, err := parallel(parts, func(p part) (api.Report, error) {
		own := how
		own.Agents = p.agents
		report, err := p.Examine(ctx, own)
		if lost, isLost := asUnreachable(err); isLost {
			report.Findings, err = []api.Finding{{
				Kind: api.Unreachable, Severity: api.Fault, PIDs: []int{}, Evidence: lost.Why, Outcome: api.Reported,
				Action: "its agents were not examined; `ca machines` checks the way there",
			}}, nil
		}
		p.labelFindings(report.Findings)
		return report, err
	})
	if len(parts) > 1 && len(how.Agents) == 0 {
		all.Findings = f.twins(ctx, parts)
	}
	for i, report := range reports {
		all.Findings, all.Examined = join([][]api.Finding{all.Findings, report.Findings}), all.Examined+report.Examined
		for name, trees := range report.Trees {
			if all.Trees == nil {
				all.Trees = map[string][]api.Tree{}
			}
			all.Trees[api.Address(name, parts[i].name)] = trees
		}
	}
	return all, err
}

func (m *machine) labelFindings(found []api.Finding) {
	for i := range found {
		found[i].Machine = m.label
	}
}

// Search implements api.Fleet, and with no agents takes them all. The machines search side by
// side, and their matches come machine by machine.
func (f *Fleet) Search(ctx context.Context, agents []string, what api.Search, visit func(api.Said) error) error {
	parts, err := f.split(agents, f.looking())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A machine's turn comes when the one before it has had its own.
	turns := make([]chan struct{}, len(parts)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	_, err = parallel(parts, func(p part) (_ struct{}, err error) {
		place := slices.IndexFunc(parts, func(other part) bool { return other.machine == p.machine })
		defer func() { <-turns[place]; close(turns[place+1]) }()
		if len(p.agents) == 0 {
			if p.agents, err = p.Known(); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, p.Search(ctx, p.agents, what, func(said api.Said) error {
			if <-turns[place]; ctx.Err() != nil {
				return ctx.Err()
			}
			said.Machine = p.label
			stopped := visit(said)
			if stopped != nil {
				cancel(stopped)
			}
			return stopped
		})
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Events implements api.Fleet. The past of several machines comes in the order of their clocks.
func (f *Fleet) Events(ctx context.Context, agents []string, since time.Time, follow bool, visit func(api.Entry)) {
	parts, _ := f.split(agents, f.looking())
	var mu sync.Mutex
	read := func(p part, since time.Time, follow bool, visit func(api.Entry)) {
		p.Events(ctx, p.agents, since, follow, func(e api.Entry) {
			mu.Lock()
			defer mu.Unlock()
			e.Machine = p.label
			visit(e)
		})
	}
	if len(parts) == 1 {
		read(parts[0], since, follow, visit)
		return
	}
	var past []api.Entry
	_, _ = parallel(parts, func(p part) (struct{}, error) {
		read(p, since, false, func(e api.Entry) { past = append(past, e) })
		return struct{}{}, nil
	})
	slices.SortStableFunc(past, func(a, b api.Entry) int { return a.Time.Compare(b.Time) })
	latest := map[string]time.Time{}
	for _, e := range past {
		visit(e)
		latest[e.Machine] = e.Time
	}
	if !follow {
		return
	}
	_, _ = parallel(parts, func(p part) (struct{}, error) {
		from := since
		if last, hasAny := latest[p.label]; hasAny {
			from = last.Add(time.Nanosecond)
		}
		read(p, from, true, visit)
		return struct{}{}, nil
	})
}

// errEnough ends the other machines' waits, once one has the answer.
var errEnough = errors.New("another machine has answered")

// Wait implements api.Fleet. Each machine's agents must be in the targets at one time, but
// not at the same time as another's.
func (f *Fleet) Wait(ctx context.Context, agents []string, targets string, anyOne bool) ([]api.Outcome, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reached, err := gather(f, agents, f.acting(), func(p part) ([]api.Outcome, error) {
		reached, err := p.Wait(ctx, p.agents, targets, anyOne)
		switch {
		case err != nil && errors.Is(context.Cause(ctx), errEnough):
			return nil, nil
		case anyOne && err == nil, !anyOne && err != nil && api.CodeOf(err) != api.ExitTimeout:
			cancel(errEnough)
		}
		return p.labelled(reached...), err
	})
	if anyOne && len(reached) > 0 {
		return reached, nil
	}
	return reached, err
}

// Assess implements api.Fleet.
func (f *Fleet) Assess(ctx context.Context, agents []string) ([]api.Draining, error) {
	return gather(f, agents, f.acting(), func(p part) ([]api.Draining, error) {
		rows, err := p.Assess(ctx, p.agents)
		return p.labelDraining(rows), err
	})
}

// Describe checks each machine.
func (f *Fleet) Describe(ctx context.Context) []api.MachineInfo {
	all, _ := gather(f, nil, f.looking(), func(p part) ([]api.MachineInfo, error) {
		p.urge(remote.Named)
		info, err := p.Describe(ctx)
		if lost, isLost := asUnreachable(err); isLost {
			info = api.MachineInfo{Programs: map[string]string{}, Problems: []string{lost.Why}, NeedsLogin: lost.NeedsLogin}
		} else if err != nil {
			info = api.MachineInfo{Reachable: true, Version: info.Version, Programs: map[string]string{}, Problems: []string{err.Error()}}
		}
		info.Name = p.name
		return []api.MachineInfo{info}, nil
	})
	for i, info := range all {
		if first := slices.IndexFunc(all, func(other api.MachineInfo) bool { return other.ID == info.ID }); info.ID != "" && first < i {
			all[i].Problems = append(all[i].Problems, "it is the same fleet as "+all[first].Name+", so its agents are listed twice; take it out of "+f.cfg.Path)
		}
	}
	return all
}
