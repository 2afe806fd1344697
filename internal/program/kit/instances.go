package kit

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
)

// Command is a process with its command line. Interactive and Label are as in an Instance.
type Command struct {
	program.Member
	Interactive bool
	Label       string
}

var interpreters = []string{"node", "nodejs", "bun", "sh", "bash", "dash", "zsh", "python", "python3"}

// CommandOf sees through an interpreter. It returns false for one that runs no script.
func CommandOf(argv []string) (c Command, ok bool) {
	if len(argv) == 0 {
		return c, false
	}
	if slices.Contains(interpreters, filepath.Base(argv[0])) {
		args := argv[1:]
		i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
		// A short option is -c or -e: what follows is code, not a script.
		if i < 0 || strings.HasPrefix(args[i], "-") {
			return c, false
		}
		c.Script, argv = true, args[i:]
	}
	c.Path, c.Args = argv[0], argv[1:]
	return c, true
}

// Finder implements as much of program.Finder as command lines tell.
type Finder struct {
	Table  *proc.Table
	System proc.System
	// Recognise reports whether a command is the program's, and fills in Interactive, Label and
	// StartedOn. aliases are other file names that the user runs it by.
	Recognise func(c Command, aliases []string) (Command, bool)
	// Continues, unless nil, reports whether a parent that is no script waits for its child.
	Continues func(parent, child Command) bool
}

// Instances implements program.Finder.
func (f Finder) Instances(among []proc.Process, aliases ...string) (instances []program.Instance) {
	all := f.commands(among, aliases)
	// child[i] is the one that all[i] waits for, and the newest wins.
	child, nested := map[int]int{}, make([]bool, len(all))
	for i, c := range all {
		above := f.nearestAbove(c, all)
		nested[i] = above >= 0
		if nested[i] && f.waitsFor(all[above], c) {
			child[above] = i
		}
	}
	children := slices.Collect(maps.Values(child))
	for i := range all {
		if slices.Contains(children, i) {
			continue
		}
		in := program.Instance{Nested: nested[i], Interactive: all[i].Interactive}
		for at, more := i, true; more; at, more = child[at] {
			in.Label, in.Members = all[at].Label, append(in.Members, all[at].Member)
		}
		instances = append(instances, in)
	}
	return instances
}

// waitsFor takes a script to wrap the program below it. A tool's copy of the program has a
// process group of its own, so it is never waited for.
func (f Finder) waitsFor(parent, child Command) bool {
	isSameJob := child.Group == parent.Group && child.Interactive == parent.Interactive
	return isSameJob && (parent.Script || f.Continues != nil && f.Continues(parent, child))
}

// commands returns the program's processes, oldest first.
func (f Finder) commands(among []proc.Process, aliases []string) (all []Command) {
	for _, p := range among {
		argv := f.System.Argv(p.PID)
		c, ok := CommandOf(argv)
		if ok {
			c.Process = p
			c, ok = f.Recognise(c, aliases)
		}
		// Between fork and exec, a tool's shell still has the program's argv, and
		// would look like a restart.
		if ok && (!p.Forked || !slices.Equal(argv, f.System.Argv(p.Parent))) {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b Command) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
	return all
}

func (f Finder) nearestAbove(c Command, all []Command) int {
	for _, p := range f.Table.Ancestors(c.Process) {
		if i := slices.IndexFunc(all, func(other Command) bool { return other.PID == p.PID }); i >= 0 {
			return i
		}
	}
	return -1
}

// Inspect implements program.Finder, for a program that never restarts into a child.
func (Finder) Inspect(in *program.Instance, _ program.Trace) {
	for i := range in.Members {
		in.Members[i].Role = api.Wrapper
	}
	in.Inner().Role = api.Live
}

// Detached returns an instance's children that have a process session of their own, as a
// tool's shell has, and that pass a test.
func (f Finder) Detached(in program.Instance, wanted func(pid int, argv []string) bool) []proc.Process {
	return slices.DeleteFunc(f.Table.Children(in.Inner().PID), func(p proc.Process) bool {
		return p.Session == in.Inner().Session || !wanted(p.PID, f.System.Argv(p.PID))
	})
}
