package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// examineSetup returns the findings that belong to no one agent.
func (s *Supervisor) examineSetup(ctx context.Context, snap *fleet.Snapshot, agents []*fleet.Agent) []Finding {
	found := []Finding{}
	add := func(kind api.FindingKind, evidence, action string) {
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Evidence == evidence }) {
			found = append(found, diagnose.Report(kind, evidence, action))
		}
	}
	const blocked = "nothing is fixed until then"
	switch {
	case snap.Lost != nil:
		found = append(found, diagnose.LostSocket(snap.Lost))
	case snap.TmuxErr != nil:
		add(diagnose.Setup, snap.TmuxErr.Error(), blocked)
	default:
		found = append(found, s.examineTmux(ctx, snap)...)
	}
	if other := s.fleet.Elsewhere; other != "" {
		add(diagnose.Setup, fmt.Sprintf("the agents were started on the tmux server %s, but the settings name %s; make them agree", other, s.fleet.Tmux.Socket), blocked)
	}
	if _, err := s.fleet.State.Fleet(); err != nil {
		add(diagnose.Setup, err.Error(), "until then, cron may not find the agents' tmux server")
	}
	if snap.ListErr != nil {
		add(diagnose.Workspace, snap.ListErr.Error(), "agents that are known only by their folder were not examined")
	}
	for _, err := range s.checkExecutables(ctx, agents) {
		add(diagnose.Setup, err.Error(), "an agent cannot start until then")
	}
	for _, warning := range s.fleet.Config.Warnings {
		found = append(found, Finding{Kind: diagnose.Setup, Severity: api.Note, Evidence: warning, Action: "rewrite or remove it", Outcome: api.Reported})
	}
	for _, home := range s.fleet.Homes(nil) {
		if f, locked := examineStore(ctx, home); locked {
			found = append(found, f)
		}
	}
	return found
}

func (s *Supervisor) examineTmux(ctx context.Context, snap *fleet.Snapshot) []Finding {
	installed, _ := s.fleet.Tmux.Version(ctx)
	server := ""
	if len(snap.Panes) > 0 {
		server = snap.Panes[0].Version
	}
	return diagnose.TmuxVersions(installed, server)
}

// checkExecutables checks each distinct executable that the agents would start.
func (s *Supervisor) checkExecutables(ctx context.Context, agents []*fleet.Agent) (errs []error) {
	env := fleet.Unmarked(s.fleet.Config.Environ())
	if len(agents) == 0 {
		usual, _ := s.fleet.Config.ProgramOf("")
		agents = []*fleet.Agent{{Home: s.fleet.HomeOf(usual)}}
	}
	last := map[program.Kind]string{}
	for _, a := range agents {
		last[a.Home.Kind()] = cmp.Or(last[a.Home.Kind()], lastExecutable(a))
	}
	checked := map[[2]string]bool{}
	for _, a := range agents {
		// An agent that has never run would be started from the user's shell,
		// whose PATH a sweep from cron lacks, so another's executable vouches for it.
		settings, own := s.fleet.Settings(a), cmp.Or(lastExecutable(a), last[a.Home.Kind()])
		if key := [2]string{settings.Bin, own}; !checked[key] {
			checked[key] = true
			bin, err := findExecutable(a.Home, settings, own, env, false)
			if err == nil && a.Live == nil {
				err = s.checkVersion(ctx, a.Home, bin, env)
			}
			if err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errs
}

// storePatience is longer than any honest write to the database.
const storePatience = 2 * time.Second

func examineStore(ctx context.Context, home fleet.Home) (Finding, bool) {
	store, isShared := home.Sessions().(program.SharedStore)
	if !isShared {
		return Finding{}, false
	}
	pid, err := files.Within(storePatience+files.Patience, func() (int, error) {
		first, locked := store.StoreWriter()
		for deadline := time.Now().Add(storePatience); locked && time.Now().Before(deadline) && sleep(ctx, 50*time.Millisecond) == nil; {
			var pid int
			pid, locked = store.StoreWriter()
			locked = locked && pid == first
		}
		if !locked {
			return -1, nil
		}
		return first, nil
	})
	if err != nil || pid < 0 {
		return Finding{}, false
	}
	f := diagnose.Report(diagnose.StoreLocked, store.Store()+" has stayed locked", "close the program that holds it; until then "+home.Name()+" starts slowly or not at all")
	if argv := proc.Argv(pid); len(argv) > 0 {
		f.PIDs, f.Evidence = []int{pid}, fmt.Sprintf("%s by pid %d (%s)", f.Evidence, pid, filepath.Base(argv[0]))
	}
	return f, true
}
