package sim

import (
	"context"
	"time"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// sight is the core's. It reads an agent's files as the fleet does, and adds what its pane has.
type sight struct {
	*World
	fleet *fleet.Fleet
}

func (s sight) Observe(ctx context.Context, scope fleet.Scope) (*fleet.Snapshot, error) {
	snap, agents := &fleet.Snapshot{Table: proc.NewTable(nil)}, scope.Names
	if agents == nil {
		agents, snap.ListErr = s.fleet.Names()
	}
	snap.Agents = make([]*fleet.Agent, len(agents))
	for i, name := range agents {
		snap.Agents[i] = s.fleet.Load(name)
		s.claim(snap.Agents[i])
		snap.Agents[i].Judge(time.Now())
	}
	return snap, ctx.Err()
}

func (s sight) claim(a *fleet.Agent) {
	s.mu.Lock()
	p := s.panes[a.Name]
	s.mu.Unlock()
	if p == nil {
		return
	}
	w := watcher{world: s.World, pane: p}
	now := w.now()
	if now.host.PID != 0 {
		a.Host = &proc.Process{ID: now.host}
	}
	switch {
	case now.process == nil:
	case now.IsUnrecognised:
		a.Stranger = &now.live
	default:
		in := program.Instance{Members: []program.Member{{Process: now.live, Role: api.Live}}, Interactive: true}
		a.Stacks = []*fleet.Stack{fleet.NewStack(a.Home, finder{watcher: w}, proc.NewTable(nil), in, program.Trace{}, state.View{})}
		a.Live = a.Stacks[0]
		a.Live.OnTerminal, a.Live.Pane.ID, a.Live.Screen = true, a.Name, now.Screen
		a.Live.Poll(time.Now())
	}
}

func (s sight) Refresh(_ context.Context, stack *fleet.Stack) ([]program.Event, error) {
	s.Change(stack.Pane.ID, func(p *Pane) { stack.Screen = p.Screen })
	events := stack.Poll(time.Now())
	stack.Judge(time.Now())
	return events, nil
}

// finder and watcher have only the methods that a stack needs.
type finder struct {
	program.Finder
	watcher watcher
}

func (finder) Inspect(*program.Instance, program.Trace)                {}
func (finder) Shells(program.Instance) []proc.Process                  { return nil }
func (f finder) Watch(program.Instance, program.Trace) program.Watcher { return f.watcher }

type watcher struct {
	program.Watcher
	world *World
	pane  *Pane
}

func (w watcher) now() Pane {
	w.world.mu.Lock()
	defer w.world.mu.Unlock()
	return *w.pane
}

func (w watcher) Poll(program.Look) (program.Status, []program.Event) {
	p := w.now()
	shown := program.Shown{Session: p.Session, Rank: program.ByOwnWord, Untouched: p.IsRetyped}
	return program.Status{Shown: shown, Activity: p.Activity, Opened: true}, nil
}

func (watcher) Request(program.Capture) (program.Request, bool) { return program.Request{}, false }
func (watcher) Cursor() program.Cursor                          { return nil }
