package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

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
