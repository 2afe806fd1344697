package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ca/internal/diagnose"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/tmux"
)

// examiner gathers the facts that diagnose needs. It only reads.
type examiner struct {
	*fleet.Fleet
	users  *fleet.Users
	memory fleet.Memory
	// pinnedBy gives the agents that pin each session.
	pinnedBy map[string][]string
}

func (s *Supervisor) newExaminer(snap *fleet.Snapshot) examiner {
	e := examiner{s.fleet, s.fleet.Users(snap), snap.Memory(), map[string][]string{}}
	pins := map[string]string{}
	for i := range snap.Agents {
		pins[snap.Agents[i].Name] = snap.Agents[i].Pin
	}
	pinned, _ := files.Within(files.Patience, s.fleet.Pins.Pinned)
	for _, name := range slices.Sorted(slices.Values(pinned)) {
		pin, observed := pins[name]
		if !observed {
			pin, _ = s.fleet.Pins.Pin(name)
		}
		e.pinnedBy[pin] = append(e.pinnedBy[pin], name)
	}
	delete(e.pinnedBy, "")
	return e
}

// examine returns each agent's findings.
func (s *Supervisor) examine(snap *fleet.Snapshot, agents []*fleet.Agent, deep bool) [][]diagnose.Finding {
	e := s.newExaminer(snap)
	facts := files.Each(agents, 2*files.Patience, e.facts, func(*fleet.Agent) diagnose.Facts {
		return diagnose.Facts{FileErr: fmt.Errorf("its session's folder %w; check the drive that holds %s", files.ErrHung, e.Home)}
	})
	found := make([][]diagnose.Finding, len(agents))
	for i, a := range agents {
		f := &facts[i]
		if session := cmp.Or(a.Pin, a.Run.Tried); session != "" && f.FileErr == nil && a.Blind == nil && (deep || a.Run.Error != "") {
			f.Checked = session
			f.Checkup, f.FileErr = e.Home.Check(session, checkOptions(e.Home, a, session, len(f.Use[session].Holders) > 0))
		}
		found[i] = diagnose.Agent(snap, a, *f)
	}
	return found
}

func checkOptions(home copilot.Home, a *fleet.Agent, session string, held bool) copilot.CheckOptions {
	opts := copilot.CheckOptions{Held: held}
	if info, err := os.Stat(home.Events(session)); err == nil && info.ModTime().Before(a.Run.At) && a.Run.Tried == session {
		opts.Refusal = a.Run.Error
	}
	return opts
}

func (e examiner) facts(a *fleet.Agent) diagnose.Facts {
	f := diagnose.Facts{
		Use: map[string]fleet.Use{}, LogLimit: int64(e.Config.SessionWarnMB) << 20,
		MemoryBytes: int64(e.memory.Of(a.Live)), MemoryLimit: int64(e.Config.MemoryWarnMB) << 20,
	}
	// An agent that has never run has no workspace yet, and a drained one's is
	// being moved.
	if (a.Record.Workspace != "" || a.Pin != "" || a.Running()) && a.Record.Drain == nil {
		f.WorkspaceErr = files.CheckDir(a.Workspace)
	}
	if a.Blind != nil {
		return f
	}
	for _, session := range slices.Compact([]string{a.Pin, a.Session()}) {
		if session != "" && f.FileErr == nil {
			f.Use[session], f.FileErr = e.users.Of(session)
		}
	}
	f.ShownExists = a.Live != nil && (a.Live.Shown.Confirmed || e.Home.Has(a.Session()))
	f.PinLost = a.Pin != "" && a.Pin != a.Session() && !e.Home.Has(a.Pin)
	f.SharedWith = slices.DeleteFunc(slices.Clone(e.pinnedBy[a.Pin]), func(name string) bool { return name == a.Name })
	f.LogBytes = e.Home.EventsSize(cmp.Or(a.Session(), a.Pin))
	return f
}

// examineSetup returns the findings that belong to no one agent.
func (s *Supervisor) examineSetup(ctx context.Context, snap *fleet.Snapshot, agents []*fleet.Agent) []diagnose.Finding {
	found := []diagnose.Finding{}
	add := func(kind diagnose.Kind, evidence, action string) {
		if !slices.ContainsFunc(found, func(f diagnose.Finding) bool { return f.Evidence == evidence }) {
			found = append(found, diagnose.Report(kind, evidence, action))
		}
	}
	const blocked = "nothing is fixed until then"
	if snap.TmuxErr != nil {
		add(diagnose.Setup, snap.TmuxErr.Error(), blocked)
	} else if version := s.tmuxVersion(ctx, snap); tmux.TooOld(version) {
		add(diagnose.Setup, "tmux is version "+version, "upgrade it to 3.2 or later")
	}
	if other := s.fleet.Elsewhere; other != "" {
		add(diagnose.Setup, fmt.Sprintf("the agents were started on the tmux server %s, but the settings name %s; make them agree", other, s.fleet.Tmux.Socket), blocked)
	}
	if snap.ListErr != nil {
		add(diagnose.Workspace, snap.ListErr.Error(), "agents that are known only by their folder were not examined")
	}
	for _, err := range s.checkCopilots(ctx, agents) {
		add(diagnose.Setup, err.Error(), "an agent cannot start until then")
	}
	for _, warning := range s.fleet.Config.Warnings {
		found = append(found, diagnose.Finding{Kind: diagnose.Setup, Severity: diagnose.Note, Evidence: warning, Action: "rewrite or remove it", Outcome: diagnose.Reported})
	}
	if f, locked := s.examineStore(ctx); locked {
		found = append(found, f)
	}
	return found
}

func (s *Supervisor) tmuxVersion(ctx context.Context, snap *fleet.Snapshot) string {
	if len(snap.Panes) > 0 {
		return snap.Panes[0].Version
	}
	version, _ := s.fleet.Tmux.Version(ctx)
	return version
}

// checkCopilots checks each distinct Copilot that the agents would start.
func (s *Supervisor) checkCopilots(ctx context.Context, agents []*fleet.Agent) (errs []error) {
	env := fleet.Unmarked(s.fleet.Config.Environ())
	if len(agents) == 0 {
		agents = []*fleet.Agent{{}}
	}
	last := ""
	for _, a := range agents {
		last = cmp.Or(last, lastCopilot(a))
	}
	checked := map[[2]string]bool{}
	for _, a := range agents {
		// An agent that has never run would be started from the user's shell,
		// whose PATH a sweep from cron lacks, so another's Copilot vouches for it.
		settings, own := s.fleet.Config.Agent(a.Name), cmp.Or(lastCopilot(a), last)
		if key := [2]string{settings.Bin, own}; !checked[key] {
			checked[key] = true
			bin, err := findCopilot(settings, own, env.Get("PATH"), false)
			if err == nil && a.Live == nil {
				err = s.checkVersion(ctx, bin, env)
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

func (s *Supervisor) examineStore(ctx context.Context) (diagnose.Finding, bool) {
	pid, err := files.Within(storePatience+files.Patience, func() (int, error) {
		first, locked := s.fleet.Home.StoreWriter()
		for deadline := time.Now().Add(storePatience); locked && time.Now().Before(deadline) && sleep(ctx, 50*time.Millisecond) == nil; {
			var pid int
			pid, locked = s.fleet.Home.StoreWriter()
			locked = locked && pid == first
		}
		if !locked {
			return -1, nil
		}
		return first, nil
	})
	if err != nil || pid < 0 {
		return diagnose.Finding{}, false
	}
	f := diagnose.Report(diagnose.StoreLocked, s.fleet.Home.Store()+" has stayed locked", "close the program that holds it; until then Copilot starts slowly or not at all")
	if argv := proc.Argv(pid); len(argv) > 0 {
		f.PIDs, f.Evidence = []int{pid}, fmt.Sprintf("%s by pid %d (%s)", f.Evidence, pid, filepath.Base(argv[0]))
	}
	return f, true
}
