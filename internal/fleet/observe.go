package fleet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/tmux"
)

// Scope is how much to observe.
type Scope struct {
	// Names are the agents, and nil means every known one.
	Names []string
	// Careful also reads what Busy needs: screens and other open sessions.
	Careful bool
	// Everyone also looks at processes that are in no agent's pane.
	Everyone bool
}

// Observe takes a snapshot. It fails only if processes cannot be listed or ctx
// ends; an agent that cannot be seen is Blind, and its state is unknown.
func (f *Fleet) Observe(ctx context.Context, scope Scope) (*Snapshot, error) {
	snap := &Snapshot{}
	var tableErr error
	var wg sync.WaitGroup
	wg.Go(func() { snap.Panes, snap.TmuxErr = f.Tmux.Panes(ctx) })
	wg.Go(func() { snap.Table, tableErr = proc.Read() })
	if scope.Names == nil {
		scope.Names, snap.ListErr = f.Names()
	}
	hung := fmt.Errorf("its files %w; check the drives that hold %s and %s", files.ErrHung, f.Home, f.State)
	snap.Agents = files.Each(scope.Names, files.Patience, f.Load, func(name string) Agent { return Agent{Name: name, Blind: hung} })
	if wg.Wait(); tableErr != nil {
		return nil, tableErr
	}
	if snap.TmuxErr == nil && !allInTable(snap.Panes, snap.Table) {
		// A pane was made between the two reads.
		if snap.Table, tableErr = proc.Read(); tableErr != nil {
			return nil, tableErr
		}
	}
	world := NewWorld(f.finder(snap.Table), snap.Panes)
	if scope.Careful {
		world.FindHosts()
	}
	snap.Agents = files.Each(snap.Agents, 2*files.Patience, func(a Agent) Agent {
		if a.Blind == nil {
			a.Blind = snap.TmuxErr
		}
		if a.Blind == nil {
			world.Claim(&a)
			f.readSessions(&a, scope.Careful)
		}
		return a
	}, func(a Agent) Agent {
		a.Blind = hung
		return a
	})
	f.readScreens(ctx, snap.Agents, scope.Careful)
	for i := range snap.Agents {
		snap.Agents[i].decide()
	}
	if scope.Everyone {
		world.Survey(snap)
		for i := range snap.Outside {
			if snap.Outside[i].Detached {
				f.readActivity(&snap.Outside[i].Stack, true)
			}
		}
	}
	return snap, ctx.Err()
}

// Look observes one agent.
func (f *Fleet) Look(ctx context.Context, name string, careful bool) (*Agent, error) {
	snap, err := f.Observe(ctx, Scope{Names: []string{name}, Careful: careful})
	if err != nil {
		return nil, err
	}
	return &snap.Agents[0], nil
}

func allInTable(panes []tmux.Pane, table *proc.Table) bool {
	return !slices.ContainsFunc(panes, func(pane tmux.Pane) bool {
		_, ok := table.Get(pane.PID)
		return !ok && !pane.Dead
	})
}

func (f *Fleet) finder(table *proc.Table) Finder {
	aliases := []string{filepath.Base(f.Config.Agent("").Bin)}
	for _, name := range f.Config.Agents() {
		aliases = append(aliases, filepath.Base(f.Config.Agent(name).Bin))
	}
	return Finder{Table: table, Probe: NewProbe(f.Home), Aliases: slices.Compact(aliases)}
}

func (f *Fleet) readSessions(a *Agent, careful bool) {
	for i := range a.Stacks {
		f.readActivity(&a.Stacks[i], careful)
	}
	if a.Live == nil && a.Pin != "" {
		idle, _ := f.Home.Activity(a.Pin, time.Now())
		a.LastActivity = idle.Last
	}
}

func (f *Fleet) readActivity(s *Stack, careful bool) {
	inner := s.Inner()
	if s.Shown.Session != "" {
		s.Activity, s.ActivityErr = f.Home.Activity(s.Shown.Session, inner.Started)
	}
	if !careful {
		return
	}
	// The log lists the sessions to try, unless it is silent or was truncated.
	candidates := copilot.Registered(inner.Log)
	if first := inner.Command.Session(); len(candidates) == 0 || first != "" && !slices.Contains(candidates, first) {
		candidates, _ = f.Home.List()
	}
	for _, id := range f.Home.LockedBy(inner.PID, inner.Started, candidates) {
		if id == s.Shown.Session {
			continue
		}
		other := Other{Session: id}
		switch activity, err := f.Home.Activity(id, inner.Started); {
		case err != nil:
			other.Busy = "unreadable"
		case activity.Waiting() != "":
			other.Busy = string(Waiting)
		case activity.Working() && !activity.Stalled():
			other.Busy = string(Working)
		}
		s.Others = append(s.Others, other)
	}
}

// readScreens captures, in one call, the panes whose state depends on it.
func (f *Fleet) readScreens(ctx context.Context, agents []Agent, careful bool) {
	var stacks []*Stack
	for i := range agents {
		a := &agents[i]
		for j := range a.Stacks {
			if s := &a.Stacks[j]; s.OnTerminal && (careful || s == a.Live && s.needsScreen(a.hostStarting())) {
				stacks = append(stacks, s)
			}
		}
	}
	for len(stacks) > 0 {
		panes := make([]string, len(stacks))
		for i, s := range stacks {
			panes[i] = s.Pane.ID
		}
		texts, _ := f.Tmux.Capture(ctx, panes...)
		for _, s := range stacks {
			// A pane that could not be captured is a screen not recognised.
			screen := copilot.ParseScreen(texts[s.Pane.ID])
			s.Screen = &screen
		}
		if stacks = slices.DeleteFunc(stacks, func(s *Stack) bool { return !careful || !s.screenLags() }); len(stacks) > 0 {
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// screenLags reports whether the screen may still be showing a turn that has
// just ended. Waiting for it keeps a stop right after a reply from being refused.
func (s *Stack) screenLags() bool {
	return s.Screen.Working && !s.Activity.Working() && time.Since(s.Activity.Last).Abs() < 3*time.Second
}
