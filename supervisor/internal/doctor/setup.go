package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/timing"
)

// examineSetup returns the findings that belong to no one agent.
func (d *Doctor) examineSetup(ctx context.Context, snap *fleet.Snapshot, agents []*fleet.Agent) []diagnose.Finding {
	found := []diagnose.Finding{}
	add := func(kind api.FindingKind, evidence, action string) {
		if !slices.ContainsFunc(found, func(f diagnose.Finding) bool { return f.Evidence == evidence }) {
			found = append(found, diagnose.Report(kind, evidence, "%s", action))
		}
	}
	const blocked = "nothing is fixed until then"
	switch {
	case snap.Lost != nil:
		found = append(found, diagnose.LostSocket(snap.Lost))
	case snap.TmuxErr != nil:
		add(diagnose.Setup, snap.TmuxErr.Error(), blocked)
	default:
		found = append(found, d.examineTmux(ctx, snap)...)
	}
	if other := d.Elsewhere; other != "" {
		const format = "the agents were started on the tmux server %s, but the settings name %s; make them agree"
		add(diagnose.Setup, fmt.Sprintf(format, other, d.Tmux.Socket), blocked)
	}
	if _, err := d.State.Fleet(); err != nil {
		add(diagnose.Setup, err.Error(), "until then, cron may not find the agents' tmux server")
	}
	for _, hold := range d.Holds().OnAll {
		found = append(found, diagnose.Hold(hold))
	}
	found = append(found, d.examineDisks(agents)...)
	if snap.ListErr != nil {
		add(diagnose.Workspace, snap.ListErr.Error(), "agents that are known only by their folder were not examined")
	}
	for _, err := range d.checkExecutables(ctx, agents) {
		add(diagnose.Setup, err.Error(), "an agent cannot start until then")
	}
	for _, warning := range d.Config.Warnings {
		found = append(found, diagnose.Note(diagnose.Setup, warning, "rewrite or remove it"))
	}
	for _, home := range d.Homes(nil) {
		if f, locked := d.examineStore(ctx, home); locked {
			found = append(found, f)
		}
	}
	return found
}

func (d *Doctor) examineTmux(ctx context.Context, snap *fleet.Snapshot) []diagnose.Finding {
	installed, _ := d.Tmux.Version(ctx)
	server := ""
	if len(snap.Panes) > 0 {
		server = snap.Panes[0].Version
	}
	return diagnose.TmuxVersions(installed, server)
}

// checkExecutables checks each distinct executable that the agents would start.
func (d *Doctor) checkExecutables(ctx context.Context, agents []*fleet.Agent) (errs []error) {
	env := fleet.Unmarked(d.Env())
	if len(agents) == 0 {
		usual, _ := d.Config.ProgramOf("")
		agents = []*fleet.Agent{{Home: d.HomeOf(usual)}}
	}
	last := map[program.Kind]string{}
	for _, a := range agents {
		last[a.Home.Kind] = cmp.Or(last[a.Home.Kind], core.LastExecutable(a))
	}
	checked := map[[2]string]bool{}
	for _, a := range agents {
		// An agent that has never run would be started from the user's shell,
		// whose PATH a sweep from cron lacks, so another's executable vouches for it.
		settings, own := d.Settings(a), cmp.Or(core.LastExecutable(a), last[a.Home.Kind])
		if key := [2]string{settings.Bin, own}; !checked[key] {
			checked[key] = true
			bin, err := launch.FindExecutable(a.Home.Program, settings, own, env, false)
			if err == nil && a.Live == nil {
				err = d.launcher.Executables.CheckVersion(ctx, a.Home.Program, bin, env)
			}
			if err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errs
}

func (d *Doctor) examineStore(ctx context.Context, home fleet.Home) (diagnose.Finding, bool) {
	store, isShared := home.Sessions().(program.SharedStore)
	if !isShared {
		return diagnose.Finding{}, false
	}
	pid, err := files.Within(timing.Store.Limit+files.Patience, func() (int, error) {
		first, _ := store.StoreWriter()
		err := d.Clock.Until(ctx, timing.Store, func() (bool, error) {
			pid, locked := store.StoreWriter()
			return !locked || pid != first, nil
		})
		if err == nil || ctx.Err() != nil {
			return -1, nil
		}
		return first, nil
	})
	if err != nil || pid < 0 {
		return diagnose.Finding{}, false
	}
	const action = "close the program that holds it; until then %s starts slowly or not at all"
	f := diagnose.Report(diagnose.StoreLocked, store.Store()+" has stayed locked", action, home.Name)
	if argv := proc.Argv(pid); len(argv) > 0 {
		f.PIDs, f.Evidence = []int{pid}, fmt.Sprintf("%s by pid %d (%s)", f.Evidence, pid, filepath.Base(argv[0]))
	}
	return f, true
}

// examineDisks reports each full disk once, among those that ca, the programs and the agents write to.
func (d *Doctor) examineDisks(agents []*fleet.Agent) (found []diagnose.Finding) {
	dirs := []string{string(d.State)}
	for _, a := range agents {
		dirs = append(dirs, a.Home.DataDir, a.Home.Sessions().Dir(), a.Workspace)
	}
	slices.Sort(dirs[1:])
	dirs = slices.Compact(dirs)
	seen := map[uint64]bool{}
	for i, disk := range files.Each(dirs, files.Patience, files.DiskOf, func(string) files.Disk { return files.Disk{} }) {
		if disk.IsFull && !seen[disk.Device] {
			seen[disk.Device] = true
			const action = "free some space there; until then conversations, pins and records may not be saved"
			found = append(found, diagnose.Report(diagnose.DiskFull, "the disk that holds "+dirs[i]+" is full", action))
		}
	}
	return found
}
