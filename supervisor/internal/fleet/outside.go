package fleet

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/state"
)

// Outsider is a program of this user's that is in no observed agent's pane.
type Outsider struct {
	*Stack
	// Detached is true for an interactive program that a person or a host
	// started, and whose terminal is gone.
	Detached bool
}

// Leftover is an MCP server, with its children, that outlived its program.
type Leftover struct {
	Processes []proc.Process
	Argv      []string
	// Agent and Session are what its environment says. Either may be empty.
	Agent, Session string
}

// survey is the sorting of processes that are in no agent's pane.
type survey struct {
	*ProcessIndex
	// homes are those whose processes are of interest.
	homes []Home
	// claimed are the programs' and hosts' pids, and hostPIDs only the latter.
	claimed, hostPIDs map[int]bool
	// born gives when the working program of a process group started.
	born map[int]uint64
}

// Survey fills in what runs outside the snapshot's agents.
func (x *ProcessIndex) Survey(snap *Snapshot, homes ...Home) {
	v := survey{x, homes, map[int]bool{}, map[int]bool{}, map[int]uint64{}}
	for _, a := range snap.Agents {
		if a.Host != nil {
			v.claimed[a.Host.PID], v.hostPIDs[a.Host.PID] = true, true
		}
		for _, s := range a.Stacks {
			v.claim(s.Instance)
		}
	}
	rest := slices.DeleteFunc(slices.Clone(x.table.All()), func(p proc.Process) bool { return v.claimed[p.PID] })
	for _, kind := range registry.Kinds() {
		own := slices.DeleteFunc(slices.Clone(homes), func(h Home) bool { return h.Kind != kind })
		if len(own) == 0 {
			continue
		}
		for _, in := range x.finder(own[0]).Instances(rest, x.aliases[kind]...) {
			if o, ours := v.outsider(in, own); ours {
				snap.Outside = append(snap.Outside, o)
			}
		}
	}
	for _, p := range rest {
		start, occupied := v.born[p.Group]
		if v.claimed[p.PID] || occupied && p.Start >= start || !v.orphaned(p) {
			continue
		}
		if l, ok := v.leftover(p); ok {
			snap.Leftovers = append(snap.Leftovers, l)
		}
	}
}

func (v survey) claim(in program.Instance) {
	for _, m := range in.Members {
		v.claimed[m.PID] = true
	}
	if inner := in.Inner(); !in.Nested {
		v.born[inner.Group] = inner.Start
	}
}

func (v survey) outsider(in program.Instance, homes []Home) (Outsider, bool) {
	in.Nested = in.Nested || slices.ContainsFunc(v.table.Ancestors(in.Members[0].Process), func(p proc.Process) bool {
		return v.claimed[p.PID] && !v.hostPIDs[p.PID]
	})
	v.claim(in)
	inner := in.Inner()
	env := v.system.Environ(inner.PID)
	home, ours := v.homeOf(inner.PID, env, homes)
	if !ours {
		return Outsider{}, false
	}
	origin := registry.OriginOf(env)
	byPerson := env != nil && !in.Nested && origin.Session == "" && !origin.Tool && !origin.Helper
	o := Outsider{NewStack(home, v.finder(home), v.table, in, program.Trace{}, state.View{}), byPerson && in.Interactive && inner.TTY == 0}
	o.Poll(v.now)
	if o.Detached {
		o.ReadOthers(v.now)
		o.Judge(v.now)
	}
	return o, true
}

// homeOf returns the home of a process that is this user's and uses one of the homes.
func (v survey) homeOf(pid int, env environ.List, homes []Home) (Home, bool) {
	if !v.system.Mine(pid) {
		return Home{}, false
	}
	// For an instant, a process that starts or exits has no environment.
	for try := 0; env == nil && try < 5; try++ {
		time.Sleep(2 * time.Millisecond)
		env = v.system.Environ(pid)
		if env == nil && v.system.Argv(pid) == nil {
			return Home{}, false
		}
	}
	for _, home := range homes {
		// What cannot be read, or a relative home, leaves only the user to go by.
		if dir := home.DataDirOf(env); env == nil || !filepath.IsAbs(dir) || !files.Differ(dir, home.DataDir) {
			return home, true
		}
	}
	return Home{}, false
}

// orphaned reports whether p's parent has died and left it in their group.
func (v survey) orphaned(p proc.Process) bool {
	parent, ok := v.table.Get(p.Parent)
	return p.PID != p.Group && (!ok || parent.Session != p.Session || v.hostPIDs[parent.PID])
}

// leftover tells an orphaned MCP server from a daemon that a tool started on
// purpose, which has the same markers but a process session of its own.
func (v survey) leftover(p proc.Process) (Leftover, bool) {
	env := v.system.Environ(p.PID)
	origin := registry.OriginOf(env)
	underHost := env.Get(HostVariable) == strconv.Itoa(p.Session)
	// A shell with job control gives the program a group apart from its own.
	underShell := origin.Session != "" && p.Group != p.Session && (!origin.Tool || p.TTY != 0 && v.isPane(p.Session))
	ownPane := origin.Session != "" && origin.Loader == p.Session
	if !underHost && !underShell && !ownPane {
		return Leftover{}, false
	}
	if _, ours := v.homeOf(p.PID, env, v.homes); !ours {
		return Leftover{}, false
	}
	l := Leftover{[]proc.Process{p}, v.system.Argv(p.PID), env.Get(AgentVariable), origin.Session}
	for _, child := range v.table.Descendants(p.PID) {
		if v.claimed[child.PID] && child.Group == p.Group {
			// It is something that runs the program, not something that the program ran.
			return Leftover{}, false
		}
		if child.Group == p.Group {
			l.Processes = append(l.Processes, child)
		}
	}
	return l, true
}

func (x *ProcessIndex) isPane(pid int) bool {
	for _, pane := range x.panes {
		if pane.PID == pid {
			return true
		}
	}
	return false
}

// Of reports whether the dead program was the agent's.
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
