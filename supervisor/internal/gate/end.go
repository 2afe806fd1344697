package gate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"ca/internal/proc"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/terminate"
)

// end is the real Signal. It also ends the programs' MCP servers, and Ctrl+C does not cut it short.
func (g *Gate) end(ctx context.Context, a *fleet.Agent, p Passage, table *proc.Table) error {
	stacks := p.stacks(a)
	errs := make([]error, len(stacks))
	// All are signalled at once, so that the last look is fresh for each.
	var seconds sync.WaitGroup
	for i, stack := range stacks {
		if stack != a.Live {
			seconds.Go(func() { errs[i] = g.endStack(a, stack, p.Evidence, table) })
		}
	}
	var hostErr error
	if a.Hosted() && p.Only == nil {
		hostErr = g.endThroughHost(context.WithoutCancel(ctx), a, p.Op, g.ender(a, a.Session(), p.Evidence))
	}
	// A host that has not gone to sleep would take the end for a crash.
	staysAwake := p.Op == host.Sleep && hostErr != nil
	if i := slices.Index(stacks, a.Live); i >= 0 && !staysAwake {
		errs[i] = g.endStack(a, a.Live, p.Evidence, table)
	}
	seconds.Wait()
	return errors.Join(append(errs, hostErr)...)
}

// endStack also ends the tools' shells, which a host leaves. They are there only if the user chose
// to lose them.
func (g *Gate) endStack(a *fleet.Agent, stack *fleet.Stack, evidence string, table *proc.Table) error {
	var killErr error
	ender := g.ender(a, stack.Shown.Session, evidence)
	sharesPane := a.Live != nil && stack != a.Live && stack.Pane.ID == a.Live.Pane.ID
	if sharesPane && stack.Inner().Stopped {
		// Woken to shut down, it would draw over the live one's screen. The inner process goes first,
		// since the kernel wakes a group that loses its leader.
		ids := stack.IDs()
		slices.Reverse(ids)
		killErr = ender.Send(syscall.SIGKILL, ids...)
	}
	endErr := ender.Instance(stack.Instance, stack.Shells, table)
	strays, err := stack.Strays()
	return errors.Join(killErr, endErr, err,
		ender.End(terminate.ServerGrace, strays, nil),
		ender.UnlockAfter(stack.Instance, stack.Home.Sessions(), stack.OpenSessions()))
}

func (g *Gate) ender(a *fleet.Agent, session, evidence string) terminate.Ender {
	return terminate.Ender{Journal: g.Journal, Agent: a.Name, Session: session, Evidence: evidence}
}

// What has no conversation on screen needs no passage.

// Clear carries out a fix of the doctor's that removes such garbage.
func (g *Gate) Clear(a *fleet.Agent, f diagnose.Finding, table *proc.Table, evidence string) error {
	switch ender := g.ender(a, string(f.Session), evidence); f.Fix.Op {
	case diagnose.Reap:
		return ender.Superseded(f.Fix.Stack.Instance, table)
	case diagnose.EndProcesses:
		return ender.End(terminate.ServerGrace, f.Fix.Targets, nil)
	default:
		return ender.Unlock(a.Home.Sessions(), f.Fix.Lock)
	}
}

// FreeSession removes a session's dead locks, and fails if a process other than the agent's own has it open.
func (g *Gate) FreeSession(ctx context.Context, a *fleet.Agent, home fleet.Home, session string) error {
	stale, err := g.AwaitUnheld(ctx, a, home, session)
	// The program would take a lock that names a reused pid for a live one.
	g.User.Warn(g.ender(a, session, "").Unlock(home.Sessions(), stale...))
	return err
}

// RemakeSocket uses tmux's own remedy for a lost socket: a server makes it again at SIGUSR1.
func (g *Gate) RemakeSocket(lost *fleet.LostServer, evidence string) error {
	err := os.MkdirAll(filepath.Dir(lost.Socket), 0o700)
	if err == nil {
		err = terminate.Ender{Journal: g.Journal, Evidence: evidence}.Send(syscall.SIGUSR1, lost.Server)
	}
	if err != nil {
		return err
	}
	return g.Rejoin(g.Clock, lost)
}
