package kit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
)

// Command is a process's command line.
type Command struct {
	// Path is the executable, or the script that an interpreter runs.
	Path string
	// Script is true for npm's wrapper and its like.
	Script bool
	Args   []string
}

var interpreters = []string{"node", "nodejs", "bun", "sh", "bash", "dash", "zsh", "python", "python3"}

// CommandOf sees through an interpreter. It returns false for one that runs no script.
func CommandOf(argv []string) (Command, bool) {
	if len(argv) == 0 {
		return Command{}, false
	}
	c := Command{Path: argv[0], Args: argv[1:]}
	if !slices.Contains(interpreters, filepath.Base(c.Path)) {
		return c, true
	}
	i := slices.IndexFunc(c.Args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
	// A short option is -c or -e: what follows is code, not a script.
	if i < 0 || strings.HasPrefix(c.Args[i], "-") {
		return Command{}, false
	}
	return Command{Path: c.Args[i], Script: true, Args: c.Args[i+1:]}, true
}

// Recognised is a command line that is a program's. The fields are as in an Instance
// and a Member.
type Recognised struct {
	Command
	Interactive      bool
	Label, StartedOn string
}

// found is a process that has yet to be placed in an instance.
type found struct {
	program.Member
	interactive bool
	label       string
}

// Instances implements program.Finder's. A script is taken to wrap the program below it,
// and continues, unless nil, says whether any other parent waits for its child. A tool's
// copy of the program has a process group of its own, so it is never either.
func Instances(table *proc.Table, system proc.System, among []proc.Process, continues func(parent, child program.Member) bool, recognise func(argv []string) (Recognised, bool)) []program.Instance {
	all := recogniseAll(system, among, recognise)
	// child[i] is the one that all[i] waits for, and the newest wins.
	child, nested := map[int]int{}, make([]bool, len(all))
	for i, c := range all {
		above := nearestAbove(table, c, all)
		nested[i] = above >= 0
		if !nested[i] {
			continue
		}
		parent := all[above]
		if c.Group == parent.Group && c.interactive == parent.interactive && (parent.Script || continues != nil && continues(parent.Member, c.Member)) {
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
		in := program.Instance{Nested: nested[i], Interactive: all[i].interactive}
		for at, more := i, true; more; at, more = child[at] {
			in.Label, in.Members = all[at].label, append(in.Members, all[at].Member)
		}
		instances = append(instances, in)
	}
	return instances
}

// recogniseAll returns the program's processes, oldest first.
func recogniseAll(system proc.System, among []proc.Process, recognise func([]string) (Recognised, bool)) (all []found) {
	for _, p := range among {
		argv := system.Argv(p.PID)
		// Between fork and exec, a tool's shell still has the program's argv, and
		// would look like a restart.
		if c, ok := recognise(argv); ok && (!p.Forked || !slices.Equal(argv, system.Argv(p.Parent))) {
			all = append(all, found{program.Member{Process: p, Path: c.Path, Script: c.Script, Args: c.Args, StartedOn: c.StartedOn}, c.Interactive, c.Label})
		}
	}
	slices.SortFunc(all, func(a, b found) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
	return all
}

func nearestAbove(table *proc.Table, c found, all []found) int {
	for _, p := range table.Ancestors(c.Process) {
		if i := slices.IndexFunc(all, func(other found) bool { return other.PID == p.PID }); i >= 0 {
			return i
		}
	}
	return -1
}

// SetRoles is for a program that never stacks.
func SetRoles(in *program.Instance) {
	for i := range in.Members {
		in.Members[i].Role = api.Wrapper
	}
	in.Inner().Role = api.Live
}

// Detached returns a process's children that have a process session of their own, as a
// tool's shell has, and whose command lines pass a test.
func Detached(table *proc.Table, system proc.System, parent proc.Process, wanted func(argv []string) bool) []proc.Process {
	return slices.DeleteFunc(table.Children(parent.PID), func(p proc.Process) bool { return p.Session == parent.Session || !wanted(system.Argv(p.PID)) })
}
