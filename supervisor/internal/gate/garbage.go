package gate

import (
	"context"
	"os"
	"path/filepath"
	"syscall"

	"ca/internal/proc"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/terminate"
)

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
