package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"ca/internal/proc"
	"ca/internal/program"
	"ca/tmux"
)

// ProcessIndex is the machine at one moment, indexed for finding agents in it.
type ProcessIndex struct {
	// Socket is that of the tmux server that the panes are from, if it is known.
	Socket string

	table  *proc.Table
	system proc.System
	now    time.Time
	// aliases are other file names that the user runs each program by.
	aliases map[program.Kind][]string

	panes     []tmux.Pane
	bySession map[string][]tmux.Pane
	byTTY     map[uint64][]proc.Process
	// hosts gives the agent of each pane that runs a host, by pane id.
	hosts map[string]string

	mu      sync.Mutex
	finders map[Home]program.Finder
}

// NewProcessIndex indexes a process table and tmux's panes.
func NewProcessIndex(table *proc.Table, system proc.System, panes []tmux.Pane) *ProcessIndex {
	x := &ProcessIndex{
		table: table, system: system, now: time.Now(), panes: withAllViewers(panes),
		bySession: map[string][]tmux.Pane{}, byTTY: map[uint64][]proc.Process{}, hosts: map[string]string{}, finders: map[Home]program.Finder{},
	}
	for _, p := range table.All() {
		if p.TTY != 0 {
			x.byTTY[p.TTY] = append(x.byTTY[p.TTY], p)
		}
	}
	for _, pane := range x.panes {
		x.bySession[pane.Session] = append(x.bySession[pane.Session], pane)
	}
	return x
}

// withAllViewers gives each pane the latest input of any tmux session that has
// it on screen. A grouped session or a linked window shows it under another name.
func withAllViewers(panes []tmux.Pane) []tmux.Pane {
	input, visited := map[string]time.Time{}, map[string]time.Time{}
	for _, pane := range panes {
		if pane.Visible && pane.Input.After(input[pane.ID]) {
			input[pane.ID] = pane.Input
		}
		if pane.Visible && pane.Visited.After(visited[pane.ID]) {
			visited[pane.ID] = pane.Visited
		}
	}
	merged := slices.Clone(panes)
	for i, pane := range merged {
		merged[i].Visited = visited[pane.ID]
		if latest, viewed := input[pane.ID]; viewed {
			merged[i].Visible, merged[i].Input = true, latest
		}
	}
	return merged
}

// IsViewed asks tmux afresh whether anyone has a pane on screen, under any name.
func (f *Fleet) IsViewed(ctx context.Context, id string) (bool, error) {
	panes, err := f.Tmux.Panes(ctx)
	return slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.ID == id && p.Viewed() }), err
}

func (x *ProcessIndex) finder(home Home) program.Finder {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.finders[home] == nil {
		x.finders[home] = home.Finder(x.table, x.system)
	}
	return x.finders[home]
}

// FindHosts looks for hosts in all panes. Without it, Claim looks only in the
// panes that an agent's name or run file leads to, which is enough unless the
// caller is about to act on there being no host.
func (x *ProcessIndex) FindHosts() {
	for _, pane := range x.panes {
		x.hosts[pane.ID] = x.hostIn(pane)
	}
}

func (x *ProcessIndex) hostIn(pane tmux.Pane) string {
	if name, known := x.hosts[pane.ID]; known || pane.Dead {
		return name
	}
	return hostedAgent(x.system.Argv(pane.PID))
}

// inPane returns a pane's processes: by descent, and by terminal for those
// whose parent has died. A host also inherits the daemons of its agent's
// tools, so there only its own process group counts.
func (x *ProcessIndex) inPane(root proc.Process, hosted bool) []proc.Process {
	found := append(x.table.Descendants(root.PID), root)
	for _, p := range x.byTTY[root.TTY] {
		if !slices.ContainsFunc(found, func(known proc.Process) bool { return known.PID == p.PID }) {
			found = append(found, p)
		}
	}
	return slices.DeleteFunc(found, func(p proc.Process) bool { return hosted && (p.Group != root.Group || p.PID == root.PID) })
}

// Vacant reports whether a pane holds nothing but a shell at its prompt.
func Vacant(pane tmux.Pane, table *proc.Table) bool {
	shell, alive := table.Get(pane.PID)
	if pane.Dead || !alive {
		return pane.Dead
	}
	return proc.IsShell(proc.Argv(shell.PID)) && !slices.ContainsFunc(table.All(), func(p proc.Process) bool {
		return p.PID != shell.PID && (p.TTY == shell.TTY || p.Parent == shell.PID && p.Session == shell.Session)
	})
}
