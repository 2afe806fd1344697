package copilot

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

type finder struct {
	table  *proc.Table
	system proc.System
	logs   *logFinder
}

// continues reports whether child is what parent runs or restarted into. A helper or an
// MCP server names no session.
func continues(parent, child program.Member) bool {
	return child.Parent == parent.PID && (command{Args: child.Args}.resumes() || slices.Equal(child.Args, parent.Args))
}

func (f *finder) Instances(among []proc.Process, aliases ...string) []program.Instance {
	return kit.Instances(f.table, f.system, among, continues, func(argv []string) (kit.Recognised, bool) {
		c, ok := parseArgv(argv, aliases...)
		if !ok {
			return kit.Recognised{}, false
		}
		return kit.Recognised{Command: kit.Command(c), Interactive: c.interactive(), Label: c.label(), StartedOn: c.session()}, true
	})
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
		return keptForNextCommand || keepsAwake(argv) || Traits.Marks.Origin(f.system.Environ(p.PID)).Helper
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
