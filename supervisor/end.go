package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/terminate"
	"ca/tmux"
)

// end is the gate's last step. It returns once the programs and their MCP
// servers are gone, and Ctrl+C does not cut it short. table is from before.
func (s *Supervisor) end(ctx context.Context, a *fleet.Agent, p passage, table *proc.Table) error {
	if p.op == host.Sleep && !hostCanSleep(a) {
		// A new host takes its place.
		p.op = host.Hold
	}
	stacks := p.stacks(a)
	// All are signalled at once, so that the last look is fresh for each.
	errs := make([]error, len(stacks)+1)
	endStack := func(i int) {
		// A host leaves the tools' shells, which are there only if the user chose
		// to lose them.
		stack := stacks[i]
		ender := s.ender(a, stack.Shown.Session, p.evidence)
		if a.Live != nil && stack != a.Live && stack.Pane.ID == a.Live.Pane.ID && stack.Inner().Stopped {
			// Woken to shut down, it would draw over the live one's screen. The inner
			// process goes first, since the kernel wakes a group that loses its leader.
			ids := stack.IDs()
			slices.Reverse(ids)
			errs[i] = ender.Send(syscall.SIGKILL, ids...)
		}
		errs[i] = errors.Join(errs[i],
			ender.Instance(stack.Instance, stack.Shells, table),
			endStrays(ender, stack),
			ender.UnlockAfter(stack.Instance, stack.Home.Sessions(), stack.OpenSessions()))
	}
	var seconds sync.WaitGroup
	for i, stack := range stacks {
		if stack != a.Live {
			seconds.Go(func() { endStack(i) })
		}
	}
	if a.Host != nil && p.only == nil {
		errs[len(stacks)] = s.endThroughHost(context.WithoutCancel(ctx), a, p.op, s.ender(a, a.Session(), p.evidence))
	}
	// A host that has not gone to sleep would take the end for a crash.
	staysAwake := p.op == host.Sleep && errs[len(stacks)] != nil
	if i := slices.Index(stacks, a.Live); i >= 0 && !staysAwake {
		endStack(i)
	}
	seconds.Wait()
	return errors.Join(errs...)
}

func endStrays(ender terminate.Ender, stack *fleet.Stack) error {
	strays, err := stack.Strays()
	return errors.Join(err, ender.End(terminate.ServerGrace, strays, nil))
}

// endThroughHost has the host end its program, so that it does not take that for
// a crash.
func (s *Supervisor) endThroughHost(ctx context.Context, a *fleet.Agent, op host.Op, ender terminate.Ender) error {
	deadline := time.Now().Add(terminate.Grace + 5*time.Second)
	answered, err := s.askHost(a, op, ender, deadline)
	if op == host.Sleep {
		return err
	}
	if op == host.Hold {
		for !answered && a.Host.Alive() && time.Now().Before(deadline) && !s.hostHasStopped(a) {
			time.Sleep(15 * time.Millisecond)
		}
		return err
	}
	proc.Wait([]proc.ID{a.Host.ID}, time.Until(deadline))
	err = errors.Join(err, ender.End(terminate.ServerGrace, []proc.ID{a.Host.ID}, nil))
	s.closePane(ctx, a.Host.ID)
	return err
}

// askHost uses the host's socket, or else a signal, which is not answered.
func (s *Supervisor) askHost(a *fleet.Agent, op host.Op, ender terminate.Ender, deadline time.Time) (answered bool, _ error) {
	if a.HostProtocol() > 0 {
		err := host.Ask(s.fleet.State, a.Name, host.Request{Host: a.Host.ID, Op: op, Why: ender.Evidence}, deadline)
		if s.fleet.Debug.Error(a.Name, "asking the host", err); err == nil {
			return true, nil
		}
		if op == host.Sleep {
			return false, fmt.Errorf("%s's host did not answer: %w; `ca restart %[1]s` gives it a new one", a.Name, err)
		}
	}
	return false, ender.Send(op.Signal(), a.Host.ID)
}

func (s *Supervisor) hostHasStopped(a *fleet.Agent) bool {
	run, _ := s.fleet.State.Run(a.Name)
	return run.Host == a.Host.ID && run.Phase == state.Stopped
}

// closePane closes the pane that has that process, if nothing else runs there.
func (s *Supervisor) closePane(ctx context.Context, root proc.ID) {
	for attempt := range 5 {
		// A shell's prompt runs commands of its own for a moment, and tmux
		// takes one to notice that a pane's process has died.
		time.Sleep(time.Duration(attempt) * 50 * time.Millisecond)
		panes, _ := s.fleet.Tmux.Panes(ctx)
		i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.PID == root.PID })
		if i < 0 {
			return
		}
		table, err := proc.Read()
		if err == nil && fleet.Vacant(panes[i], table) && (panes[i].Dead || table.Has(root)) {
			_ = s.fleet.Tmux.KillPane(ctx, panes[i].ID)
			proc.Wait([]proc.ID{root}, time.Second)
			return
		}
	}
}
