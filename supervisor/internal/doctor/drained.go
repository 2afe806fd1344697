package doctor

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// CheckDrained checks that nothing is left of drained agents. It ends their detached programs and MCP
// servers and removes their dead locks, and returns what it found of those, and whatever else is still
// working in their folders.
func (d *Doctor) CheckDrained(ctx context.Context, agents []string, force bool) (api.Remains, error) {
	remains := api.Remains{Findings: []api.Finding{}, Occupants: []api.Occupant{}}
	if len(agents) == 0 {
		return remains, nil
	}
	fixed := []api.FindingKind{diagnose.Detached, diagnose.Leftover, diagnose.StaleLock}
	report, err := d.sweep(ctx, sweep{api.Examination{Agents: agents, Fix: true, Force: force}, fixed})
	if err != nil {
		return remains, err
	}
	for _, f := range report.Findings {
		if slices.Contains(fixed, f.Kind) || f.Kind == diagnose.Held {
			remains.Findings = append(remains.Findings, f)
		}
	}
	snap, err := d.Observe(ctx, fleet.Scope{Names: agents})
	if err != nil {
		return remains, err
	}
	dirs := proc.Cwds(proc.PIDs(proc.IDs(snap.Table.All())))
	for _, a := range snap.Agents {
		if a.State != api.Drained && (a.Record.Away == nil || a.Running()) {
			f := diagnose.Report(diagnose.Setup, "after the drain it is "+a.Describe(), "run %s again", advice.CA("drain", a.Name))
			f.Agent = api.OrNull(a.Name)
			remains.Findings = append(remains.Findings, f.Plain())
		}
		remains.Occupants = append(remains.Occupants, occupants(a, dirs)...)
	}
	return remains, nil
}

// occupants returns the processes that work in an agent's workspace, given each one's folder by pid.
func occupants(a *fleet.Agent, dirs map[int]string) (found []api.Occupant) {
	inside := map[string]bool{}
	for _, pid := range slices.Sorted(maps.Keys(dirs)) {
		dir := dirs[pid]
		if _, known := inside[dir]; !known {
			_, inside[dir] = files.Inside(a.Workspace, dir)
		}
		if !inside[dir] || pid == os.Getpid() {
			continue
		}
		if argv := proc.Argv(pid); len(argv) > 0 {
			found = append(found, api.Occupant{Agent: a.Name, PID: pid, Program: filepath.Base(argv[0]), Dir: dir})
		}
	}
	return found
}
