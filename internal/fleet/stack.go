package fleet

import (
	"cmp"
	"slices"

	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/state"
)

// Finder recognises Copilots and arranges them in stacks.
type Finder struct {
	Table *proc.Table
	Probe Probe
	// Aliases are other file names that Copilot is run by.
	Aliases []string
	// Hint saves a search for the log of the process that it names.
	Hint state.Run
}

// Stacks returns the Copilots among the processes, oldest first.
func (f Finder) Stacks(among []proc.Process) []Stack {
	var all []Copilot
	for _, p := range among {
		argv := f.Probe.Argv(p.PID)
		// On its way to being a tool's shell, a child looks like a restart.
		if command, ok := copilot.ParseArgv(argv, f.Aliases...); ok && (!p.Forked || !slices.Equal(argv, f.Probe.Argv(p.Parent))) {
			all = append(all, Copilot{Process: p, Command: command})
		}
	}
	slices.SortFunc(all, func(a, b Copilot) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
	// child[i] is the Copilot that all[i] waits for, and the newest one wins.
	child, nested := map[int]int{}, make([]bool, len(all))
	for i, c := range all {
		if above := f.copilotAbove(c, all); above >= 0 {
			if nested[i] = true; continues(all[above], c) {
				child[above] = i
			}
		}
	}
	inner := map[int]bool{}
	for _, i := range child {
		inner[i] = true
	}
	var stacks []Stack
	for i := range all {
		if inner[i] {
			continue
		}
		s := Stack{Nested: nested[i]}
		for at, more := i, true; more; at, more = child[at] {
			s.Members = append(s.Members, all[at])
		}
		stacks = append(stacks, s)
	}
	return stacks
}

func (f Finder) copilotAbove(c Copilot, all []Copilot) int {
	for _, p := range f.Table.Ancestors(c.Process) {
		if i := slices.IndexFunc(all, func(other Copilot) bool { return other.PID == p.PID }); i >= 0 {
			return i
		}
	}
	return -1
}

// continues reports whether child is what parent runs or restarted into. A
// tool's Copilot has a process group of its own, and a helper or an MCP server
// names no session.
func continues(parent, child Copilot) bool {
	if child.Group != parent.Group || child.Interactive() != parent.Interactive() {
		return false
	}
	return parent.Script || child.Parent == parent.PID && (child.Resumes() || slices.Equal(child.Args, parent.Args))
}

// Read gives each member its role, and works out which session is on screen.
func (f Finder) Read(s *Stack) {
	inner := s.Inner()
	hinted := f.Hint.Live == inner.ID
	if hinted {
		inner.Log = f.Hint.Log
	}
	inner.Role = Live
	inner.Log, inner.Foreground = f.Probe.Log(inner)
	for i := range s.Members[:len(s.Members)-1] {
		m, next := &s.Members[i], &s.Members[i+1]
		sameArgs := slices.Equal(m.Args, next.Args)
		// A host has already reaped whatever was superseded above the Copilot
		// that it recorded, and npm's wrapper has no log to look for.
		if m.Role = Wrapper; sameArgs && (hinted && f.Hint.Host.PID != 0 || m.Script && !next.Script) {
			continue
		}
		m.Log, m.Foreground = f.Probe.Log(m)
		from, to := m.Command.Session(), next.Command.Session()
		if m.Foreground.Session != "" || !sameArgs && !m.Script || from != to && from != "" && to != "" {
			m.Role = Superseded
		}
	}
	s.OnTerminal = inner.Process.Foreground() || !inner.Stopped && inner.TTY != 0 &&
		// Copilot lends its terminal to an editor or a shell.
		slices.ContainsFunc(f.Table.Descendants(inner.PID), func(p proc.Process) bool { return p.TTY == inner.TTY && p.Foreground() })
	s.Shown = f.shown(s)
}

// Shells returns what a Copilot's tools are still running. Each is a child
// with a process session of its own.
func (f Finder) Shells(c proc.Process) []proc.Process {
	var shells []proc.Process
	for _, p := range f.Table.Descendants(c.PID) {
		if p.Parent != c.PID || p.Session == c.Session || copilot.OriginOf(f.Probe.Environ(p.PID)).Helper {
			continue
		}
		// A shell that is only kept for the next command is not work.
		if !IsShell(f.Probe.Argv(p.PID)) || len(f.Table.Descendants(p.PID)) > 0 {
			shells = append(shells, p)
		}
	}
	return shells
}

// StartedOn returns the session that a superseded Copilot stands for.
func (c *Copilot) StartedOn() string { return cmp.Or(c.Command.Session(), c.Foreground.Session) }
