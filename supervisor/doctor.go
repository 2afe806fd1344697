package supervisor

import (
	"context"
	"slices"
	"sync"

	"ca/internal/api"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// Sweep is one run of the doctor.
type Sweep struct {
	// Agents are those to examine, and none means all.
	Agents []string
	// Fix repairs what is safe. Force lifts only the wait for idleness.
	Fix, Force bool
	// Deep reads every pinned session through for damage.
	Deep bool
	// Seen, if set, is shown the fleet before anything is fixed.
	Seen func(snap *Snapshot, examined []*Agent, found []Finding)

	// only, if set, limits the fixes to those kinds.
	only []api.FindingKind
}

// Examine is Doctor, for commands. If it fails part-way it returns what it has.
func (s *Supervisor) Examine(ctx context.Context, e Examination) (Report, error) {
	var report Report
	found, err := s.Doctor(ctx, Sweep{Agents: e.Agents, Fix: e.Fix, Force: e.Force, Deep: e.Deep, Seen: func(snap *Snapshot, agents []*Agent, found []Finding) {
		report.Examined = len(agents)
		if e.Trees {
			report.Trees = treesAtFault(snap, agents, found)
		}
	}})
	if found != nil {
		report.Findings = plain(found)
	}
	return report, err
}

func plain(found []Finding) []api.Finding {
	all := make([]api.Finding, len(found))
	for i, f := range found {
		all[i] = f.Plain()
	}
	return all
}

func treesAtFault(snap *Snapshot, agents []*Agent, found []Finding) map[string][]api.Tree {
	byAgent := map[string][]api.Tree{}
	// On macOS reading memory runs ps.
	memory := sync.OnceValue(snap.Memory)
	for _, a := range agents {
		if slices.ContainsFunc(found, func(f Finding) bool {
			return f.Agent == a.Name && (f.Kind == diagnose.Stacked || f.Kind == diagnose.Duplicate)
		}) {
			byAgent[a.Name] = trees(a, snap.Table, memory())
		}
	}
	return byAgent
}

// Doctor examines agents, and returns its findings. Without Fix it changes
// nothing.
func (s *Supervisor) Doctor(ctx context.Context, sweep Sweep) ([]Finding, error) {
	// Every agent is observed, so that no other's process looks like a stray.
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Everyone: true})
	if err != nil {
		return nil, err
	}
	// Nothing else can be seen until the socket is back, so that fix comes first.
	var mended []Finding
	if lost := snap.Lost; lost != nil && sweep.Fix && sweep.fixes(diagnose.LostSocket(lost)) {
		mended = append(mended, s.remakeSocket(lost))
		if snap, err = s.fleet.Observe(ctx, fleet.Scope{Everyone: true}); err != nil {
			return mended, err
		}
	}
	var agents []*fleet.Agent
	for i := range snap.Agents {
		if a := &snap.Agents[i]; len(sweep.Agents) == 0 || slices.Contains(sweep.Agents, a.Name) {
			agents = append(agents, a)
		}
	}
	general := s.examineSetup(ctx, snap, agents)
	if len(mended) > 0 {
		general = slices.Concat(mended, slices.DeleteFunc(general, func(f Finding) bool { return f.Kind == diagnose.SocketLost }))
	}
	found := s.examine(snap, agents, sweep.Deep)
	if sweep.Seen != nil {
		sweep.Seen(snap, agents, slices.Concat(found...))
	}
	// Unknown kills nothing.
	if sweep.Fix && snap.TmuxErr == nil && snap.Lost == nil && s.fleet.Elsewhere == "" {
		for i, a := range agents {
			fixable, adopts := slices.ContainsFunc(found[i], sweep.fixes), sweep.only == nil && adoptable(a)
			if ctx.Err() == nil && (fixable || adopts && s.needsAdopting(a)) {
				found[i] = s.fixAgent(ctx, a.Name, found[i], sweep)
			} else if adopts {
				s.fleet.KeepView(a)
			}
		}
	}
	if sweep.only == nil {
		s.noteOutdated(ctx, agents, found)
	}
	return append(general, slices.Concat(found...)...), ctx.Err()
}

// noteOutdated adds to the findings of each agent that no fix has just started again.
func (s *Supervisor) noteOutdated(ctx context.Context, agents []*fleet.Agent, found [][]Finding) {
	versions := s.newVersionCheck(versionTime)
	for i, a := range agents {
		if !slices.ContainsFunc(found[i], func(f Finding) bool { return f.Fix.Op == diagnose.Replace && f.Outcome == api.Fixed }) {
			found[i] = append(found[i], diagnose.Upgrade(a, versions.of(ctx, a))...)
		}
	}
}

func (sweep Sweep) fixes(f Finding) bool {
	return f.Fix.Op != diagnose.None && (sweep.only == nil || slices.Contains(sweep.only, f.Kind))
}
