// Package doctor finds what is wrong with a fleet, and fixes what is safe. It gathers the facts, and
// package diagnose decides.
package doctor

import (
	"context"
	"slices"
	"sync"

	"ca/internal/api"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
)

// Doctor examines one fleet.
type Doctor struct {
	*core.Core
	gate     *gate.Gate
	launcher *launch.Launcher
}

// New returns one whose fixes go through the gate, and start agents again with the launcher.
func New(c *core.Core, g *gate.Gate, l *launch.Launcher) *Doctor { return &Doctor{c, g, l} }

// sweep is one run of the doctor.
type sweep struct {
	api.Examination
	// only, if set, limits the fixes to those kinds.
	only []api.FindingKind
}

// Examine returns the findings. Without Fix it changes nothing. If it fails part-way it returns what it has.
func (d *Doctor) Examine(ctx context.Context, e api.Examination) (api.Report, error) {
	return d.sweep(ctx, sweep{Examination: e})
}

func plain(found []diagnose.Finding) []api.Finding {
	all := make([]api.Finding, len(found))
	for i, f := range found {
		all[i] = f.Plain()
	}
	return all
}

func treesAtFault(snap *fleet.Snapshot, agents []*fleet.Agent, found []diagnose.Finding) map[string][]api.Tree {
	byAgent := map[string][]api.Tree{}
	// On macOS reading memory runs ps.
	memory := sync.OnceValue(snap.Memory)
	for _, a := range agents {
		if slices.ContainsFunc(found, func(f diagnose.Finding) bool {
			return string(f.Agent) == a.Name && (f.Kind == diagnose.Stacked || f.Kind == diagnose.Duplicate)
		}) {
			byAgent[a.Name] = a.Trees(snap.Table, memory())
		}
	}
	return byAgent
}

func (d *Doctor) sweep(ctx context.Context, s sweep) (report api.Report, _ error) {
	// Every agent is observed, so that no other's process looks like a stray.
	snap, err := d.Observe(ctx, fleet.Scope{Everyone: true})
	if err != nil {
		return report, err
	}
	// Nothing else can be seen until the socket is back, so that fix comes first.
	var mended []diagnose.Finding
	if lost := snap.Lost; lost != nil && s.Fix && s.fixes(diagnose.LostSocket(lost)) {
		mended = append(mended, d.remakeSocket(lost))
		snap, err = d.Observe(ctx, fleet.Scope{Everyone: true})
		if err != nil {
			return api.Report{Findings: plain(mended)}, err
		}
	}
	var agents []*fleet.Agent
	for _, a := range snap.Agents {
		if len(s.Agents) == 0 || slices.Contains(s.Agents, a.Name) {
			agents = append(agents, a)
		}
	}
	general := d.examineSetup(ctx, snap, agents)
	if len(mended) > 0 {
		general = slices.DeleteFunc(general, func(f diagnose.Finding) bool { return f.Kind == diagnose.SocketLost })
	}
	found := d.examine(snap, agents, s.Deep)
	report.Examined = len(agents)
	if s.Trees {
		report.Trees = treesAtFault(snap, agents, slices.Concat(found...))
	}
	// A fleet that cannot be seen whole gets no fix.
	if s.Fix && snap.TmuxErr == nil && snap.Lost == nil && d.Elsewhere == "" {
		for i, a := range agents {
			fixable, adopts := slices.ContainsFunc(found[i], s.fixes), s.only == nil && core.Adoptable(a)
			if ctx.Err() == nil && (fixable || adopts && d.NeedsAdopting(a)) {
				found[i] = d.fixAgent(ctx, a.Name, found[i], s)
			} else if adopts {
				d.KeepView(a)
			}
		}
	}
	if s.only == nil {
		d.noteOutdated(ctx, agents, found)
	}
	report.Findings = plain(slices.Concat(mended, general, slices.Concat(found...)))
	return report, ctx.Err()
}

// noteOutdated adds to the findings of each agent that no fix has just started again.
func (d *Doctor) noteOutdated(ctx context.Context, agents []*fleet.Agent, found [][]diagnose.Finding) {
	hasReplaced := func(f diagnose.Finding) bool { return f.Fix.Op == diagnose.Replace && f.Outcome == api.Fixed }
	versions := d.launcher.Executables.NewVersionCheck(launch.VersionTime)
	for i, a := range agents {
		if !slices.ContainsFunc(found[i], hasReplaced) {
			found[i] = append(found[i], diagnose.Upgrade(a, versions.Of(ctx, a))...)
		}
	}
}

func (s sweep) fixes(f diagnose.Finding) bool {
	return f.Fix.Op != diagnose.None && (s.only == nil || slices.Contains(s.only, f.Kind))
}
