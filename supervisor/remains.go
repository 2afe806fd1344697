package supervisor

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"ca/internal/diagnose"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/tmux"
)

// Occupant is a process that has its working folder in an agent's workspace.
type Occupant struct {
	Agent   string `json:"agent"`
	PID     int    `json:"pid"`
	Program string `json:"program"`
	Dir     string `json:"dir"`
}

// Verify checks that nothing is left of drained agents. It ends their detached
// Copilots and MCP servers and removes their dead locks, and returns what it
// found of those, and whatever else is still working in their folders.
func (s *Supervisor) Verify(ctx context.Context, agents []string, force bool) ([]diagnose.Finding, []Occupant, error) {
	found, occupants := []diagnose.Finding{}, []Occupant{}
	if len(agents) == 0 {
		return found, occupants, nil
	}
	fixed := []diagnose.Kind{diagnose.Detached, diagnose.Leftover, diagnose.StaleLock}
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
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return found, occupants, err
	}
	dirs := proc.Cwds(proc.PIDs(proc.IDs(snap.Table.All())))
	for i := range snap.Agents {
		a := &snap.Agents[i]
		if a.State != fleet.Drained {
			f := diagnose.Report(diagnose.Setup, "after the drain it is "+a.Describe(), "run `ca drain` again")
			f.Agent = a.Name
			found = append(found, f)
		}
		workspace := files.Real(a.Workspace)
		for _, p := range snap.Table.All() {
			if _, inside := files.Under(workspace, dirs[p.PID]); inside && p.PID != os.Getpid() {
				if argv := proc.Argv(p.PID); len(argv) > 0 {
					occupants = append(occupants, Occupant{a.Name, p.PID, filepath.Base(argv[0]), dirs[p.PID]})
				}
			}
		}
	}
	return found, occupants, nil
}

func paneProcess(pane tmux.Pane) proc.ID {
	p, _ := proc.Lookup(pane.PID)
	return p.ID
}
