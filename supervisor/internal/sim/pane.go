package sim

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/launch"
)

// StartTime is how long a program takes to come up.
const StartTime = 5 * time.Second

// Pane is what runs in an agent's pane.
type Pane struct {
	Session  string
	Activity program.Activity
	Screen   program.Screen
	// IsRetyped is true for a program in a shell, which only a command line has put on its session.
	IsRetyped bool
	// IsUnrecognised is true for a program that runs under another name.
	IsUnrecognised bool

	host proc.ID
	// process stands for the program, so that it has a pid and an environment. It is nil once that has ended.
	process *exec.Cmd
	live    proc.Process
}

// Change changes what a pane shows.
func (w *World) Change(name string, change func(*Pane)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.panes[name])
}

// Work begins a turn, which ends after a length of time unless that is poll.Forever.
func (w *World) Work(name string, d time.Duration) {
	w.Change(name, func(p *Pane) { p.Activity.Turn, p.Activity.TurnID = true, time.Now().String() })
	if d != poll.Forever {
		w.After(d, func() { w.Change(name, func(p *Pane) { p.Activity.Turn = false }) })
	}
}

// Retype is a reboot, after which a restore plugin has started the program on an older session.
func (w *World) Retype(name string) {
	a := w.Agent(name)
	w.Die(name, state.Running)
	w.start(a, a.Home.FreshID()).IsRetyped = true
}

// Die ends an agent's program and its host, which leaves its run file in a phase.
func (w *World) Die(name string, phase state.Phase) {
	w.Change(name, (*Pane).kill)
	w.mu.Lock()
	delete(w.panes, name)
	w.mu.Unlock()
	w.setPhase(name, phase)
}

func (p *Pane) kill() {
	if p != nil && p.process != nil {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
		p.process = nil
	}
}

func (w *World) setPhase(name string, phase state.Phase) {
	dir := w.Command().State
	run, err := dir.Run(name)
	run.Phase = phase
	w.Must(errors.Join(err, dir.SaveRun(name, run)))
}

// start gives the session a prompt, so that it has files.
func (w *World) start(a *fleet.Agent, session string) *Pane {
	folder := a.Home.DataDir + "/session-state/" + session
	if !files.Exists(folder) {
		w.Must(files.WriteCache(folder+"/workspace.yaml", []byte("id: "+session+"\ncwd: "+a.Workspace+"\n")))
		w.Must(files.WriteCache(folder+"/events.jsonl", []byte(`{"type":"user.message","data":{"content":"hello"},"id":"1"}`+"\n")))
	}
	p := &Pane{Session: session, Screen: program.Screen{Box: true}, process: exec.Command("sleep", "600")}
	p.process.Env, p.process.Dir = w.env(), a.Workspace
	w.Must(p.process.Start())
	p.live, _ = proc.Lookup(p.process.Process.Pid)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.panes[a.Name] = p
	w.Cleanup(p.kill)
	return p
}

// end is the gate's Signal.
func (w *World) end(_ context.Context, a *fleet.Agent, p gate.Passage, _ *proc.Table) error {
	if !a.Running() {
		return nil
	}
	w.Change(a.Name, func(pane *Pane) { pane.kill(); w.log = append(w.log, "end "+a.Name) })
	switch {
	case !a.Hosted() || p.Op == host.Stop:
		w.Die(a.Name, state.Stopped)
	case p.Op == host.Sleep:
		w.setPhase(a.Name, state.Asleep)
	default:
		w.setPhase(a.Name, state.Stopped)
	}
	return nil
}

// hosts are the launcher's.
type hosts struct {
	*World
	core *core.Core
}

func (h hosts) Run(ctx context.Context, a *fleet.Agent, _ launch.Plan, spec host.Spec) (*fleet.Agent, error) {
	time.Sleep(StartTime)
	p := h.start(a, spec.Session)
	// No process has such a pid.
	id := proc.ID{PID: 1<<23 + p.live.PID, Start: 1}
	run := state.Run{Host: id, Live: p.live.ID, Session: spec.Session, Dir: spec.Cwd, Phase: state.Running, Recipe: spec.Recipe.Stored()}
	run.Build, _ = state.BuildOf(h.core.Self)
	h.Must(errors.Join(h.core.State.SaveRun(a.Name, run), a.Home.Pins.SetPin(a.Name, spec.Session)))
	h.Change(a.Name, func(p *Pane) { p.host, h.log = id, append(h.log, "start "+a.Name) })
	return h.core.Glance(ctx, a.Name)
}

func (h hosts) Wake(ctx context.Context, a *fleet.Agent) (*fleet.Agent, error) {
	return h.Run(ctx, a, launch.Plan{}, host.Spec{Session: a.Pin, Cwd: a.Cwd(), Recipe: h.core.Recipe(a)})
}
