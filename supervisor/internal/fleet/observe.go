package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ca/internal/debuglog"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/supervisor/internal/policy"
	"ca/tmux"
)

// Scope is how much to observe.
type Scope struct {
	// Names are the agents, and nil means every known one.
	Names []string
	// WithScreens is for a caller that is about to act. It captures every screen
	// afresh, and reads the sessions that are open off screen.
	WithScreens bool
	// WithRequests captures the screens that show a dialog, whose text no view holds.
	WithRequests bool
	// Everyone also looks at processes that are in no agent's pane, and treats an
	// agent that has a process too many as WithScreens does.
	Everyone bool
}

func (scope Scope) wantsScreens(a *Agent) bool {
	crowded := len(a.Stacks) > 1 || a.Live != nil && len(a.Live.Superseded()) > 0
	return scope.WithScreens || scope.Everyone && crowded
}

// Observe takes a snapshot. It fails only if processes cannot be listed or ctx
// ends; an agent that cannot be seen has an ObserveErr, and its state is unknown.
func (f *Fleet) Observe(ctx context.Context, scope Scope) (*Snapshot, error) {
	snap, err := f.list(ctx, scope.Names)
	if err != nil {
		return nil, err
	}
	if snap.TmuxErr == nil {
		snap.Lost = f.findLostServer(snap)
		if snap.Lost != nil && !snap.Lost.Supplanted {
			snap.TmuxErr = snap.Lost
		}
	}
	index := NewProcessIndex(snap.Table, proc.Local, snap.Panes)
	index.Socket, index.aliases = f.Tmux.Socket, f.aliases()
	if scope.WithScreens {
		index.FindHosts()
	}
	snap.Agents = files.Each(snap.Agents, 2*files.Patience, func(loaded *Agent) *Agent {
		// A read that is given up on may still be at work, so it has its own copy.
		a := new(*loaded)
		a.Lost = snap.Lost
		if a.ObserveErr == nil {
			a.ObserveErr = snap.TmuxErr
		}
		if a.ObserveErr == nil {
			f.claimAny(index, a)
			a.readRest(scope, index.now)
		}
		return a
	}, f.hung)
	f.readScreens(ctx, snap.Agents, scope)
	for _, a := range snap.Agents {
		a.Judge(time.Now())
		a.Note(f.Debug)
	}
	if scope.Everyone {
		index.Survey(snap, f.Homes(snap.Agents)...)
	}
	return snap, ctx.Err()
}

// list reads tmux's panes, the process table and the agents' own files, side by side.
func (f *Fleet) list(ctx context.Context, names []string) (*Snapshot, error) {
	snap := &Snapshot{}
	var tableErr error
	var wg sync.WaitGroup
	wg.Go(func() { snap.Panes, snap.TmuxErr = f.Tmux.Panes(ctx) })
	wg.Go(func() { snap.Table, tableErr = proc.Read() })
	if names == nil {
		names, snap.ListErr = f.Names()
	}
	unread := func(name string) *Agent { return f.hung(&Agent{Name: name, Home: f.HomeOf(registry.Default)}) }
	snap.Agents = files.Each(names, files.Patience, f.Load, unread)
	wg.Wait()
	if tableErr == nil && !allInTable(snap.Panes, snap.Table) {
		// A pane was made between the two reads.
		snap.Table, tableErr = proc.Read()
	}
	return snap, tableErr
}

func (f *Fleet) hung(loaded *Agent) *Agent {
	a := new(*loaded)
	a.ObserveErr = fmt.Errorf("its files %w; check the drives that hold %s and %s", files.ErrHung, a.Home.DataDir, f.State)
	return a
}

func allInTable(panes []tmux.Pane, table *proc.Table) bool {
	return !slices.ContainsFunc(panes, func(pane tmux.Pane) bool {
		_, ok := table.Get(pane.PID)
		return !ok && !pane.Dead
	})
}

func (a *Agent) readRest(scope Scope, now time.Time) {
	if scope.wantsScreens(a) {
		for _, s := range a.Stacks {
			s.ReadOthers(now)
		}
	}
	if a.Live == nil && a.Pin != "" {
		a.LastActivity = a.Home.Sessions().LastActivity(a.Pin)
	}
}

// redrawTime is long enough for a program to finish drawing a frame.
const redrawTime = 60 * time.Millisecond

// readScreens captures, in one call, the panes that have changed since their
// views were saved. A quiet fleet needs none.
func (f *Fleet) readScreens(ctx context.Context, agents []*Agent, scope Scope) {
	var stacks []*Stack
	for _, a := range agents {
		for _, s := range a.Stacks {
			isKnown := s.screenIsCurrent() && (s.Screen.Dialog == "" || !scope.WithRequests)
			if s.OnTerminal && (scope.wantsScreens(a) || s == a.Live && !isKnown) {
				stacks = append(stacks, s)
			}
		}
	}
	_ = Capture(ctx, f.Tmux, stacks...)
	// A frame may have been caught half drawn, or lost to a pane that closed.
	stacks = slices.DeleteFunc(stacks, func(s *Stack) bool { return s.Screen.Recognised() || s.ScreenIsFinal() || !s.Opened })
	if len(stacks) > 0 {
		time.Sleep(redrawTime)
		_ = Capture(ctx, f.Tmux, stacks...)
	}
}

// Note writes what was observed of the agent to the debug log.
func (a *Agent) Note(log *debuglog.Log) {
	if a.Live != nil {
		a.Live.Note(log, a.Name)
	} else {
		log.Note(a.Name, "observed", "%s, with no program; pin %q, host phase %q", a.Describe(), a.Pin, a.Run.Phase)
	}
}

// Note writes what was observed of the stack to the debug log.
func (s *Stack) Note(log *debuglog.Log, agent string) {
	if !log.Verbose() {
		return
	}
	a := s.Activity
	log.Note(agent, "observed", "%s; pid %d in pane %s; session %q (%s); pin %q; folder %s; log: turn=%t lapse=%s subagents=%d dialog=%q; screen: %+v; shells %d; against a stop: %q",
		s.Verdict.State.With(s.Verdict.Reason), s.Inner().PID, s.Pane.ID, s.Shown.Session, s.Shown.Evidence, s.Pin.Session, s.Dir,
		a.Turn, a.Lapse, len(a.Subagents), a.Dialog, s.Screen, len(s.Shells), s.Verdict.Against(policy.Stop).String())
}

// Refresh looks again at one stack.
func (f *Fleet) Refresh(ctx context.Context, s *Stack) ([]program.Event, error) {
	return s.Refresh(ctx, f.Tmux)
}

// Snapshot is the fleet at one moment.
type Snapshot struct {
	Agents []*Agent
	Table  *proc.Table
	Panes  []tmux.Pane
	// TmuxErr is why tmux gave no answer. It is then every agent's ObserveErr.
	TmuxErr error
	// Lost is nil unless the fleet's tmux server has lost its socket. Unless a
	// second server has answered in its place, it is also TmuxErr.
	Lost *LostServer
	// ListErr is why some agents may be missing.
	ListErr error
	// Outside and Leftovers are filled in for Scope.Everyone.
	Outside   []Outsider
	Leftovers []Leftover
}

// Memory returns the resident bytes of every agent's host and programs, by pid.
func (s *Snapshot) Memory() Memory {
	var all []proc.Process
	for _, a := range s.Agents {
		if a.Hosted() {
			all = append(all, *a.Host)
		}
		for _, stack := range a.Stacks {
			for _, m := range stack.Members {
				all = append(all, m.Process)
			}
		}
	}
	return proc.Memory(all)
}

// Memory is resident bytes by pid.
type Memory map[int]uint64

// Of sums a stack, which may be nil.
func (m Memory) Of(s *Stack) (total uint64) {
	if s != nil {
		for _, member := range s.Members {
			total += m[member.PID]
		}
	}
	return total
}
