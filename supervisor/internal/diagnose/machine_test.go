package diagnose

import (
	"fmt"
	"time"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// machine is a made-up one. It is the probe that the real claims and surveys
// are run against.
type machine struct {
	list  []proc.Process
	panes []tmux.Pane
	argv  map[int][]string
	env   map[int]environ.List
	logs  map[int]copilot.Foreground
	locks map[int][]string
}

func newMachine() *machine {
	return &machine{argv: map[int][]string{}, env: map[int]environ.List{}, logs: map[int]copilot.Foreground{}, locks: map[int][]string{}}
}

func (m *machine) Argv(pid int) []string             { return m.argv[pid] }
func (m *machine) Environ(pid int) environ.List      { return m.env[pid] }
func (m *machine) Ours(_ int, env environ.List) bool { return env.Get("HOME") == "/home/me" }
func (m *machine) HasSession(string) bool            { return true }
func (m *machine) Throwaway(*fleet.Copilot) bool     { return false }
func (m *machine) LockedBy(p proc.Process) []string  { return m.locks[p.PID] }

func (m *machine) Log(c *fleet.Copilot) (string, copilot.Foreground) {
	return fmt.Sprintf("process-%d.log", c.PID), m.logs[c.PID]
}

func session(n int) string { return fmt.Sprintf("%08d-0000-4000-8000-000000000000", n) }

var epoch = time.Now().Add(-24 * time.Hour)

// initProcess is the parent of orphans.
var initProcess = proc.Process{ID: proc.ID{PID: 1}}

// placing adjusts a process that has been given its parent's group and terminal.
type placing func(*proc.Process)

func child(*proc.Process)        {}
func background(p *proc.Process) { p.Group = p.PID }
func suspended(p *proc.Process)  { p.Group, p.Stopped = p.PID, true }
func foreground(p *proc.Process) { p.Group, p.TTYGroup = p.PID, p.PID }
func ownSession(p *proc.Process) { p.Group, p.Session, p.TTY, p.TTYGroup = p.PID, p.PID, 0, -1 }
func orphan(p *proc.Process)     { p.Parent = 1 }
func forked(p *proc.Process)     { p.Forked = true }
func ownTerminal(p *proc.Process) {
	p.Group, p.Session, p.TTY, p.TTYGroup = p.PID, p.PID, uint64(p.PID), p.PID
}

// detached is in the group and process session of processes that are gone.
func detached(p *proc.Process) {
	p.Parent, p.Group, p.Session, p.TTY, p.TTYGroup = 1, 50000+p.PID, 90000+p.PID, 0, -1
}

func (m *machine) spawn(parent proc.Process, place placing, env []string, argv ...string) proc.Process {
	p := parent
	p.PID = len(m.list) + 100
	p.Start, p.Started, p.Parent = uint64(p.PID), epoch.Add(time.Duration(p.PID)*time.Second), parent.PID
	place(&p)
	m.list = append(m.list, p)
	m.argv[p.PID], m.env[p.PID] = argv, environ.List{"HOME=/home/me"}.With(m.env[parent.PID]...).With(env...)
	return p
}

func (m *machine) pane(name, dir string, argv ...string) proc.Process {
	p := m.spawn(initProcess, ownTerminal, nil, argv...)
	m.panes = append(m.panes, tmux.Pane{ID: fmt.Sprint("%", p.PID), PID: p.PID, Session: name, Path: dir})
	return p
}

// copilot starts one with an id in its argv, which now shows another or the same.
func (m *machine) copilot(parent proc.Process, place placing, argvID, shown string, env ...string) proc.Process {
	p := m.spawn(parent, place, env, "/opt/copilot", "--session-id", argvID)
	if shown != "" {
		m.logs[p.PID] = copilot.Foreground{Session: shown, At: p.Started}
	}
	return p
}

func (m *machine) wrapper(parent proc.Process, place placing, id string) proc.Process {
	return m.spawn(parent, place, nil, "node", "/usr/bin/copilot", "--session-id", id)
}

// examine returns the findings for agents, which are given as name and pin.
func (m *machine) examine(pins map[string]string) (found []Finding) {
	table := proc.NewTable(append([]proc.Process{initProcess}, m.list...))
	snap := &fleet.Snapshot{Table: table, Panes: m.panes}
	world := fleet.NewWorld(fleet.Finder{Table: table, Probe: m}, m.panes)
	world.FindHosts()
	for name, pin := range pins {
		a := fleet.Agent{Name: name, Workspace: "/ws/" + name, Pin: pin}
		world.Claim(&a)
		for i := range a.Stacks {
			a.Stacks[i].Screen = &copilot.Screen{Prompt: true}
		}
		snap.Agents = append(snap.Agents, a)
	}
	world.Survey(snap)
	for i := range snap.Agents {
		found = append(found, Agent(snap, &snap.Agents[i], Facts{ShownExists: true})...)
	}
	return found
}

// signalled returns every process that a fix would signal.
func (m *machine) signalled(f Finding) []int {
	ids := f.Fix.Targets
	if stack := f.Fix.Stack; stack != nil {
		own, above := stack.Servers(proc.NewTable(append([]proc.Process{}, m.list...)))
		if ids = append(ids[:len(ids):len(ids)], above...); f.Fix.Op == EndStack {
			ids = append(append(ids, stack.IDs()...), own...)
		}
	}
	return proc.PIDs(ids)
}
