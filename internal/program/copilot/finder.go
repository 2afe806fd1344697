package copilot

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
)

type finder struct {
	table  *proc.Table
	system proc.System
	logs   *logFinder
}

// found is a Copilot process that has yet to be placed in an instance.
type found struct {
	proc.Process
	command
}

func (f *finder) Instances(among []proc.Process, aliases ...string) []program.Instance {
	all := f.copilots(among, aliases)
	// child[i] is the Copilot that all[i] waits for, and the newest one wins.
	child, nested := map[int]int{}, make([]bool, len(all))
	for i, c := range all {
		above := f.copilotAbove(c, all)
		nested[i] = above >= 0
		if nested[i] && continues(all[above], c) {
			child[above] = i
		}
	}
	isChild := map[int]bool{}
	for _, i := range child {
		isChild[i] = true
	}
	var instances []program.Instance
	for i := range all {
		if isChild[i] {
			continue
		}
		in := program.Instance{Nested: nested[i], Interactive: all[i].interactive()}
		for at, more := i, true; more; at, more = child[at] {
			c := all[at]
			in.Label = c.label()
			in.Members = append(in.Members, program.Member{Process: c.Process, Path: c.path, Script: c.script, Args: c.args, StartedOn: c.session()})
		}
		instances = append(instances, in)
	}
	return instances
}

// copilots returns the Copilots among the processes, oldest first.
func (f *finder) copilots(among []proc.Process, aliases []string) []found {
	var all []found
	for _, p := range among {
		argv := f.system.Argv(p.PID)
		c, ok := parseArgv(argv, aliases...)
		// Between fork and exec, a tool's shell still has Copilot's argv, and
		// would look like a restart.
		if ok && (!p.Forked || !slices.Equal(argv, f.system.Argv(p.Parent))) {
			all = append(all, found{p, c})
		}
	}
	slices.SortFunc(all, func(a, b found) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
	return all
}

func (f *finder) copilotAbove(c found, all []found) int {
	for _, p := range f.table.Ancestors(c.Process) {
		if i := slices.IndexFunc(all, func(other found) bool { return other.PID == p.PID }); i >= 0 {
			return i
		}
	}
	return -1
}

// continues reports whether child is what parent runs or restarted into. A
// tool's Copilot has a process group of its own, and a helper or an MCP server
// names no session.
func continues(parent, child found) bool {
	if child.Group != parent.Group || child.interactive() != parent.interactive() {
		return false
	}
	return parent.script || child.Parent == parent.PID && (child.resumes() || slices.Equal(child.args, parent.args))
}

func (f *finder) Inspect(in *program.Instance, trace program.Trace) {
	inner := in.Inner()
	inner.Role, inner.Log = api.Live, trace.Log
	if inner.Log == "" {
		inner.Log = f.logs.find(*inner, !inner.Script)
	}
	for i := range in.Members[:len(in.Members)-1] {
		m, next := &in.Members[i], &in.Members[i+1]
		m.Role = api.Wrapper
		// A second /restart gives the child its parent's very arguments, so only a
		// log tells that parent from a loader. npm's wrapper has none to look for.
		knownWrapper := trace.Reaped || m.Script && !next.Script
		sameArgs := slices.Equal(m.Args, next.Args)
		if sameArgs && knownWrapper {
			continue
		}
		m.Log = f.logs.find(*m, false)
		own := readProcessLog(m.Log).Foreground
		movedOn := m.StartedOn != next.StartedOn && m.StartedOn != "" && next.StartedOn != ""
		if own.Session == "" && !movedOn && (sameArgs || m.Script) {
			continue
		}
		m.Role, m.StartedOn = api.Superseded, cmp.Or(m.StartedOn, own.Session)
		if !own.Closed && own.At.After(inner.Started) && own.At.After(readProcessLog(inner.Log).Foreground.At) {
			in.Conflict = fmt.Sprintf("the evidence conflicts: pid %d registered %s after its child %d took over", m.PID, own.Session, inner.PID)
		}
	}
}

// Shells finds the children that have a process session of their own. Hooks,
// MCP servers and the status line's command stay in Copilot's.
func (f *finder) Shells(in program.Instance) []proc.Process {
	inner := in.Inner()
	return slices.DeleteFunc(f.table.Children(inner.PID), func(p proc.Process) bool {
		if p.Session == inner.Session {
			return true
		}
		argv := f.system.Argv(p.PID)
		keptForNextCommand := proc.IsShell(argv) && len(f.table.Children(p.PID)) == 0
		return keptForNextCommand || keepsAwake(argv) || originOf(f.system.Environ(p.PID)).Helper
	})
}

// keepsAwake recognises the child of /keep-alive. A tool that runs either
// program for a long job does not give these arguments.
func keepsAwake(argv []string) bool {
	isCaffeinate := len(argv) == 4 && filepath.Base(argv[0]) == "caffeinate" && argv[1] == "-dis" && argv[2] == "-w"
	return isCaffeinate || slices.Contains(argv, "--who=Copilot CLI")
}

func (f *finder) Watch(in program.Instance, trace program.Trace) program.Watcher {
	return newWatcher(f.logs.home, f.system, in, trace)
}
