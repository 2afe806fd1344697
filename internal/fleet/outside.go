package fleet

import (
	"slices"
	"strconv"

	"ca/internal/proc"
	"ca/internal/program/copilot"
)

// Outsider is a Copilot of this user's that is in no observed agent's pane.
type Outsider struct {
	Stack
	// Detached is true for an interactive Copilot that a person or a host
	// started, and whose terminal is gone.
	Detached bool
}

// Leftover is an MCP server, with its children, that outlived its Copilot.
type Leftover struct {
	Processes []proc.Process
	Argv      []string
	// Agent and Session are what its environment says. Either may be empty.
	Agent, Session string
}

// Survey fills in what runs outside the snapshot's agents.
func (w *World) Survey(snap *Snapshot) {
	claimed := map[int]bool{}
	// born gives when the working Copilot of a process group started.
	born := map[int]uint64{}
	note := func(s *Stack) {
		for _, m := range s.Members {
			claimed[m.PID] = true
		}
		if inner := s.Inner(); !s.Nested {
			born[inner.Group] = inner.Start
		}
	}
	hosts := map[int]bool{}
	for i := range snap.Agents {
		a := &snap.Agents[i]
		if a.Host != nil {
			claimed[a.Host.PID], hosts[a.Host.PID] = true, true
		}
		for j := range a.Stacks {
			note(&a.Stacks[j])
		}
	}
	rest := slices.DeleteFunc(slices.Clone(w.Table.All()), func(p proc.Process) bool { return claimed[p.PID] })
	for _, s := range w.Stacks(rest) {
		s.Nested = s.Nested || slices.ContainsFunc(w.Table.Ancestors(s.Members[0].Process), func(p proc.Process) bool { return claimed[p.PID] && !hosts[p.PID] })
		note(&s)
		inner := s.Inner()
		env := w.Probe.Environ(inner.PID)
		if !w.Probe.Ours(inner.PID, env) {
			continue
		}
		w.Read(&s)
		s.Shells = w.Shells(inner.Process)
		origin := copilot.OriginOf(env)
		byPerson := env != nil && !s.Nested && origin.Session == "" && !origin.Tool && !origin.Helper
		snap.Outside = append(snap.Outside, Outsider{s, byPerson && inner.Interactive() && inner.TTY == 0})
	}
	for _, p := range rest {
		if start, occupied := born[p.Group]; !claimed[p.PID] && (!occupied || p.Start < start) && w.orphaned(p, hosts) {
			if l, ok := w.leftover(p, claimed); ok {
				snap.Leftovers = append(snap.Leftovers, l)
			}
		}
	}
}

// orphaned reports whether p's parent has died and left it in their group.
func (w *World) orphaned(p proc.Process, hosts map[int]bool) bool {
	parent, ok := w.Table.Get(p.Parent)
	return p.PID != p.Group && (!ok || parent.Session != p.Session || hosts[parent.PID])
}

// leftover tells an orphaned MCP server from a daemon that a tool started on
// purpose, which has the same markers but a process session of its own.
func (w *World) leftover(p proc.Process, copilots map[int]bool) (Leftover, bool) {
	env := w.Probe.Environ(p.PID)
	origin := copilot.OriginOf(env)
	underHost := env.Get(HostVariable) == strconv.Itoa(p.Session)
	// A shell with job control gives Copilot a group apart from its own.
	underShell := origin.Session != "" && p.Group != p.Session && (!origin.Tool || p.TTY != 0 && w.isPane(p.Session))
	ownPane := origin.Session != "" && origin.Loader == p.Session
	if !underHost && !underShell && !ownPane || !w.Probe.Ours(p.PID, env) {
		return Leftover{}, false
	}
	l := Leftover{[]proc.Process{p}, w.Probe.Argv(p.PID), env.Get(AgentVariable), origin.Session}
	for _, child := range w.Table.Descendants(p.PID) {
		if copilots[child.PID] && child.Group == p.Group {
			// It is something that runs Copilot, not something that Copilot ran.
			return Leftover{}, false
		}
		if child.Group == p.Group {
			l.Processes = append(l.Processes, child)
		}
	}
	return l, true
}

func (w *World) isPane(pid int) bool {
	for _, pane := range w.panes {
		if pane.PID == pid {
			return true
		}
	}
	return false
}

// Of reports whether the dead Copilot was the agent's.
func (l Leftover) Of(a *Agent) bool {
	if l.Agent != "" {
		return l.Agent == a.Name
	}
	for _, pane := range a.Panes {
		if pane.PID == l.Processes[0].Session {
			return true
		}
	}
	return l.Processes[0].TTY == 0 && a.Owns(l.Session)
}

// Owns reports whether a session is the agent's pin or is on its screen.
func (a *Agent) Owns(session string) bool {
	return session != "" && (session == a.Pin || session == a.Session())
}
