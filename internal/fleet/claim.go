package fleet

import (
	"path/filepath"
	"slices"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/tmux"
)

// World is the machine at one moment, indexed for finding agents in it.
type World struct {
	Finder
	panes     []tmux.Pane
	bySession map[string][]tmux.Pane
	byTTY     map[uint64][]proc.Process
	// hosts gives the agent of each pane that runs a host, by pane id.
	hosts map[string]string
}

// NewWorld indexes a process table and tmux's panes.
func NewWorld(finder Finder, panes []tmux.Pane) *World {
	w := &World{finder, panes, map[string][]tmux.Pane{}, map[uint64][]proc.Process{}, map[string]string{}}
	for _, p := range finder.Table.All() {
		if p.TTY != 0 {
			w.byTTY[p.TTY] = append(w.byTTY[p.TTY], p)
		}
	}
	for _, pane := range panes {
		w.bySession[pane.Session] = append(w.bySession[pane.Session], pane)
	}
	return w
}

// FindHosts looks for hosts in all panes. Without it, Claim looks only in the
// panes that an agent's name or run file leads to, which is enough unless the
// caller is about to act on there being no host.
func (w *World) FindHosts() {
	for _, pane := range w.panes {
		w.hosts[pane.ID] = w.hostIn(pane)
	}
}

func (w *World) hostIn(pane tmux.Pane) string {
	if name, known := w.hosts[pane.ID]; known || pane.Dead {
		return name
	}
	return hostedAgent(w.Probe.Argv(pane.PID))
}

// Claim finds an agent's panes, host and Copilots.
func (w *World) Claim(a *Agent) {
	hosts := w.claimPanes(a)
	finder := w.Finder
	finder.Hint = a.Run
	if a.Record.Bin != "" {
		finder.Aliases = append(slices.Clip(finder.Aliases), filepath.Base(a.Record.Bin))
	}
	for _, pane := range a.Panes {
		root, alive := w.Table.Get(pane.PID)
		if !alive || pane.Dead {
			continue
		}
		hosted := slices.Contains(hosts, pane.ID)
		if hosted && (a.Host == nil || root.ID == a.Run.Host) {
			a.Host, a.HostPane = &root, pane
		}
		for _, s := range finder.Stacks(w.inPane(root, hosted)) {
			if outer := s.Members[0]; !s.Nested && outer.Interactive() && (outer.TTY == root.TTY || w.byUser(outer)) {
				s.Pane = pane
				finder.Read(&s)
				s.Shells = finder.Shells(s.Inner().Process)
				a.Stacks = append(a.Stacks, s)
			}
		}
	}
	a.chooseLive()
	if p, ok := w.Table.Get(a.Run.Host.PID); ok && a.Host == nil && p.ID == a.Run.Host && hostedAgent(w.Probe.Argv(p.PID)) == a.Name {
		a.Stray = &p
	} else if p, ok := w.Table.Get(a.Run.Live.PID); ok && !a.Running() && p.ID == a.Run.Live && p.TTY != 0 {
		a.Stray = &p
	}
}

// byUser tells a Copilot under `script` or `sudo`, which has another terminal,
// from one that a tool started.
func (w *World) byUser(c Copilot) bool {
	origin := copilot.OriginOf(w.Probe.Environ(c.PID))
	return c.TTY != 0 && origin.Session == "" && !origin.Tool
}

// inPane returns a pane's processes: by descent, and by terminal for those
// whose parent has died. A host also inherits the daemons of its agent's
// tools, so there only its own process group counts.
func (w *World) inPane(root proc.Process, hosted bool) []proc.Process {
	found := append(w.Table.Descendants(root.PID), root)
	for _, p := range w.byTTY[root.TTY] {
		if !slices.ContainsFunc(found, func(known proc.Process) bool { return known.PID == p.PID }) {
			found = append(found, p)
		}
	}
	return slices.DeleteFunc(found, func(p proc.Process) bool { return hosted && (p.Group != root.Group || p.PID == root.PID) })
}

// claimPanes sets the agent's panes, and returns those that run its host.
func (w *World) claimPanes(a *Agent) (hosts []string) {
	add := func(pane tmux.Pane, host string) {
		if (host == "" || host == a.Name) && !slices.ContainsFunc(a.Panes, func(p tmux.Pane) bool { return p.ID == pane.ID }) {
			if a.Panes = append(a.Panes, pane); host != "" {
				hosts = append(hosts, pane.ID)
			}
		}
	}
	// For a while the shell launcher named its sessions copilot-<name>.
	for _, name := range []string{a.Name, "copilot-" + a.Name} {
		panes := w.bySession[name]
		in := make([]string, len(panes))
		for i, pane := range panes {
			in[i] = w.hostIn(pane)
		}
		switch {
		case len(panes) == 0:
		case slices.Contains(in, a.Name) || a.livesIn(panes[0].Path):
			for i, pane := range panes {
				add(pane, in[i])
			}
		case name == a.Name:
			a.Namesake = &panes[0]
		}
	}
	if len(hosts) > 0 {
		return hosts
	}
	// The user may have renamed the tmux session, or moved the pane.
	live, alive := w.Table.Get(a.Run.Live.PID)
	alive = alive && live.ID == a.Run.Live
	for _, pane := range w.panes {
		if w.hosts[pane.ID] == a.Name || pane.PID == a.Run.Host.PID && w.hostIn(pane) == a.Name {
			add(pane, a.Name)
		} else if alive && pane.PID == live.Session {
			add(pane, w.hostIn(pane))
		}
	}
	return hosts
}

func (a *Agent) livesIn(dir string) bool {
	known := append([]string{a.Workspace, a.Record.Workspace}, a.Record.Former...)
	return dir != "" && slices.Contains(known, dir) || slices.ContainsFunc(known, func(k string) bool { return k != "" && files.Same(k, dir) })
}

// chooseLive picks the agent's own Copilot when its panes hold several.
func (a *Agent) chooseLive() {
	// Each test outranks those after it.
	rank := func(s *Stack) (n int) {
		for _, holds := range []bool{
			s.OnTerminal,
			s.Inner().ID == a.Run.Live || a.Pin != "" && s.Shown.Session == a.Pin,
			a.Pin != "" && s.Shown.Session == a.Pin && s.Pane.Visible,
		} {
			if n *= 2; holds {
				n++
			}
		}
		return n
	}
	var rival *Stack
	for i := range a.Stacks {
		switch s := &a.Stacks[i]; {
		case a.Host != nil && s.Pane.ID != a.HostPane.ID:
		case slices.Contains(a.Record.Spared, s.Inner().ID) && s.Shown.Session != a.Pin:
		case a.Live == nil || rank(s) > rank(a.Live):
			a.Live, rival = s, nil
		case rank(s) == rank(a.Live) && s.Shown.Session != a.Live.Shown.Session:
			rival = s
		case rank(s) == rank(a.Live) && s.Pane.Visible && !a.Live.Pane.Visible:
			a.Live = s
		}
	}
	if rival != nil && a.Live.Inner().ID != a.Run.Live {
		a.Live.Shown = Shown{Evidence: "two Copilots on different sessions could be the agent's: " + a.Live.Shown.Evidence + "; " + rival.Shown.Evidence}
	}
}
