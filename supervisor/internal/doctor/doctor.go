// Package doctor finds what is wrong with a fleet, and fixes what is safe. It gathers the facts, and
// package diagnose decides.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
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

// examiner gathers the facts that diagnose needs. It only reads.
type examiner struct {
	*fleet.Fleet
	holders *fleet.HolderIndex
	memory  fleet.Memory
	// pinnedBy gives the agents that pin each session.
	pinnedBy map[string][]string
	holds    core.HoldTable
}

func (d *Doctor) newExaminer(snap *fleet.Snapshot) examiner {
	e := examiner{d.Fleet, snap.Holders(), snap.Memory(), map[string][]string{}, d.Holds()}
	observed := map[string]string{}
	for _, a := range snap.Agents {
		observed[a.Name] = a.Pin
	}
	for _, home := range d.Homes(snap.Agents) {
		pinned, _ := files.Within(files.Patience, home.Pins.Pinned)
		for _, name := range slices.Sorted(slices.Values(pinned)) {
			pin, isObserved := observed[name]
			if !isObserved {
				pin, _ = home.Pins.Pin(name)
			}
			if !slices.Contains(e.pinnedBy[pin], name) {
				e.pinnedBy[pin] = append(e.pinnedBy[pin], name)
			}
		}
	}
	delete(e.pinnedBy, "")
	return e
}

// examine returns each agent's findings.
func (d *Doctor) examine(snap *fleet.Snapshot, agents []*fleet.Agent, deep bool) [][]diagnose.Finding {
	e := d.newExaminer(snap)
	facts := files.Each(agents, 2*files.Patience, e.facts, func(a *fleet.Agent) diagnose.Facts {
		return diagnose.Facts{FileErr: fmt.Errorf("its session's folder %w; check the drive that holds %s",
			files.ErrHung, a.Home.DataDir)}
	})
	found := make([][]diagnose.Finding, len(agents))
	for i, a := range agents {
		f := &facts[i]
		repairer, canCheck := a.Home.Sessions().(program.Repairer)
		readable := f.FileErr == nil && a.ObserveErr == nil
		if session := cmp.Or(a.Pin, a.Run.Tried); session != "" && canCheck && readable && (deep || a.Run.Error != "") {
			f.Checked = session
			f.Checkup, f.FileErr = repairer.Check(session, checkOptions(a, session, len(f.Use[session].Holders) > 0))
		}
		found[i] = diagnose.Agent(snap, a, *f, d.Clock.Now())
	}
	return found
}

func checkOptions(a *fleet.Agent, session string, held bool) program.CheckOptions {
	opts := program.CheckOptions{Held: held}
	if a.Run.Tried == session {
		opts.Refusal, opts.RefusedAt = a.Run.Error, a.Run.At
	}
	return opts
}

func (e examiner) facts(a *fleet.Agent) diagnose.Facts {
	f := diagnose.Facts{
		Use: map[string]fleet.Use{}, LogLimit: int64(e.Config.SessionWarnMB) << 20,
		MemoryBytes: int64(e.memory.Of(a.Live)), MemoryLimit: int64(e.Config.MemoryWarnMB) << 20,
	}
	// Those on every agent are reported once, with the setup.
	f.Holds = e.holds.Of(a).Without(api.HoldMigration, api.HoldUnreadable)
	// An agent that has never run has no workspace yet, and a drained one's is
	// being moved.
	if (a.Record.Workspace != "" || a.Pin != "" || a.Running()) && a.Record.Drain == nil && a.Record.Away == nil {
		f.WorkspaceErr = files.CheckDir(a.Workspace)
	}
	if a.ObserveErr != nil {
		return f
	}
	for _, session := range slices.Compact([]string{a.Pin, a.Session()}) {
		if session != "" && f.FileErr == nil {
			f.Use[session], f.FileErr = e.holders.Of(a.Home, session)
		}
	}
	sessions := a.Home.Sessions()
	if a.Live != nil {
		f.Place = a.Place()
	}
	onScreen := a.Pin == a.Session() && a.Live != nil && !a.Live.Shown.Missing
	f.PinLost = a.Pin != "" && !onScreen && !sessions.Has(a.Pin) && !a.IsBlank(a.Pin) && a.Record.Away == nil
	if expirer, expires := sessions.(program.Expirer); expires && a.Conversation() != "" && a.Record.Away == nil {
		f.Expires, f.KeepBy = expirer.Expires(a.Conversation())
	}
	f.SharedWith = slices.DeleteFunc(slices.Clone(e.pinnedBy[a.Pin]), func(name string) bool { return name == a.Name })
	f.LogBytes = sessions.Size(cmp.Or(a.Session(), a.Pin))
	return f
}
