package diagnose

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// machine is a made-up one, for the real claims and surveys to be run against.
// Its processes are in memory, and their files are in home.
type machine struct {
	home  string
	list  []proc.Process
	panes []tmux.Pane
	argv  map[int][]string
	env   map[int]environ.List
	cwd   map[int]string
	// logs are the sessions that each process has registered, and when the last.
	logs  map[int]processLog
	locks map[int][]string
	// run is every agent's run file.
	run state.Run
	// holds are on every agent.
	holds []api.Hold
}

type processLog struct {
	sessions []string
	at       time.Time
}

func newMachine(home string) *machine {
	return &machine{home: home, argv: map[int][]string{}, env: map[int]environ.List{}, cwd: map[int]string{}, logs: map[int]processLog{}, locks: map[int][]string{}}
}

func (m *machine) Argv(pid int) []string        { return m.argv[pid] }
func (m *machine) Environ(pid int) environ.List { return m.env[pid] }
func (m *machine) Mine(int) bool                { return true }
func (m *machine) Cwd(pid int) string           { return m.cwd[pid] }
func (m *machine) OpenFiles(int) []string       { return nil }

func (m *machine) writeFiles() error {
	errs := []error{os.RemoveAll(m.home + "/logs"), os.MkdirAll(m.home+"/logs", 0o700)}
	for _, p := range m.list {
		text := ""
		for _, id := range m.logs[p.PID].sessions {
			text += m.logs[p.PID].at.Format(time.RFC3339) + " [INFO] Registering foreground session: " + id + "\n"
			errs = append(errs, os.MkdirAll(m.home+"/session-state/"+id, 0o700))
		}
		if text != "" {
			errs = append(errs, os.WriteFile(fmt.Sprintf("%s/logs/process-%d-%d.log", m.home, p.Started.UnixMilli(), p.PID), []byte(text), 0o600))
		}
		for _, id := range m.locks[p.PID] {
			errs = append(errs, files.WriteCache(fmt.Sprintf("%s/session-state/%s/inuse.%d.lock", m.home, id, p.PID), nil))
		}
	}
	return errors.Join(errs...)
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
	m.argv[p.PID], m.env[p.PID] = argv, environ.List{"COPILOT_HOME=" + m.home}.With(m.env[parent.PID]...).With(env...)
	m.cwd[p.PID] = m.cwd[parent.PID]
	return p
}

func (m *machine) pane(name, dir string, argv ...string) proc.Process {
	p := m.spawn(initProcess, ownTerminal, nil, argv...)
	m.cwd[p.PID] = dir
	m.panes = append(m.panes, tmux.Pane{ID: fmt.Sprint("%", p.PID), PID: p.PID, Session: name, Path: dir})
	return p
}

// copilot starts one with an id in its argv, which now shows another or the same.
func (m *machine) copilot(parent proc.Process, place placing, argvID, shown string, env ...string) proc.Process {
	p := m.spawn(parent, place, env, "/opt/copilot", "--session-id", argvID)
	if shown != "" {
		m.logs[p.PID] = processLog{slices.Compact([]string{argvID, shown}), p.Started}
	}
	return p
}

func (m *machine) wrapper(parent proc.Process, place placing, id string) proc.Process {
	return m.spawn(parent, place, nil, "node", "/usr/bin/copilot", "--session-id", id)
}

// examine returns the findings for agents, which are given as name and pin.
func (m *machine) examine(t *testing.T, pins map[string]string) (found []Finding) {
	if err := m.writeFiles(); err != nil {
		t.Fatal(err)
	}
	table, home, now := proc.NewTable(append([]proc.Process{initProcess}, m.list...)), fleet.OpenHome("copilot", m.home, ""), time.Now()
	snap := &fleet.Snapshot{Table: table, Panes: m.panes}
	index := fleet.NewProcessIndex(table, m, m.panes)
	index.FindHosts()
	for name, pin := range pins {
		a := &fleet.Agent{Name: name, Workspace: "/ws/" + name, Home: home, Pin: pin, Run: m.run}
		index.Claim(a)
		for i := range a.Stacks {
			a.Stacks[i].Screen = program.Screen{Box: true}
		}
		a.Judge(now)
		snap.Agents = append(snap.Agents, a)
	}
	index.Survey(snap, home)
	for _, a := range snap.Agents {
		found = append(found, Agent(snap, a, Facts{Place: a.Place(), Holds: m.holds}, now)...)
	}
	return found
}

// signalled returns every process that a fix would signal.
func (m *machine) signalled(f Finding) []int {
	ids := f.Fix.Targets
	if stack := f.Fix.Stack; stack != nil {
		if f.Fix.Op == Reap {
			ids = stack.Above()
		}
		own, above := stack.Servers(proc.NewTable(append([]proc.Process{}, m.list...)))
		if ids = append(ids[:len(ids):len(ids)], above...); f.Fix.Op == EndStack {
			ids = append(append(ids, stack.IDs()...), own...)
		}
	}
	return proc.PIDs(ids)
}
