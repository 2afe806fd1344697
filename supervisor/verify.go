package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// CheckDrained is Verify, for commands.
func (s *Supervisor) CheckDrained(ctx context.Context, agents []string, force bool) (api.Remains, error) {
	found, occupants, err := s.Verify(ctx, agents, force)
	return api.Remains{Findings: plain(found), Occupants: occupants}, err
}

// Verify checks that nothing is left of drained agents. It ends their detached
// programs and MCP servers and removes their dead locks, and returns what it
// found of those, and whatever else is still working in their folders.
func (s *Supervisor) Verify(ctx context.Context, agents []string, force bool) ([]Finding, []Occupant, error) {
	found, occupants := []Finding{}, []Occupant{}
	if len(agents) == 0 {
		return found, occupants, nil
	}
	fixed := []api.FindingKind{diagnose.Detached, diagnose.Leftover, diagnose.StaleLock}
	all, err := s.Doctor(ctx, Sweep{Agents: agents, Fix: true, Force: force, only: fixed})
	if err != nil {
		return found, occupants, err
	}
	for _, f := range all {
		if slices.Contains(fixed, f.Kind) || f.Kind == diagnose.Held {
			found = append(found, f)
		}
	}
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: agents})
	if err != nil {
		return found, occupants, err
	}
	dirs := proc.Cwds(proc.PIDs(proc.IDs(snap.Table.All())))
	for i := range snap.Agents {
		a := &snap.Agents[i]
		if a.State != api.Drained && (a.Record.Away == nil || a.Running()) {
			f := diagnose.Report(diagnose.Setup, "after the drain it is "+a.Describe(), "run `ca drain` again")
			f.Agent = a.Name
			found = append(found, f)
		}
		inside := map[string]bool{}
		for _, p := range snap.Table.All() {
			dir := dirs[p.PID]
			if _, known := inside[dir]; !known {
				_, inside[dir] = files.Inside(a.Workspace, dir)
			}
			if inside[dir] && p.PID != os.Getpid() {
				if argv := proc.Argv(p.PID); len(argv) > 0 {
					occupants = append(occupants, Occupant{Agent: a.Name, PID: p.PID, Program: filepath.Base(argv[0]), Dir: dir})
				}
			}
		}
	}
	return found, occupants, nil
}
