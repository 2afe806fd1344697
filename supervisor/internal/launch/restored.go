package launch

import (
	"context"
	"os"
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

// Restore plugins make a start harder: as a server starts, they make the tmux sessions of last time,
// each with a shell, replace the only pane, and may retype its old command line.

// awaitPlugins waits while a new server's plugins are at work, and reports whether they were.
func (th *tmuxHosts) awaitPlugins(ctx context.Context, server proc.Process) (waited bool) {
	left := timing.Plugins.Limit - th.Clock.Since(server.Started).Abs()
	if left <= 0 {
		return false
	}
	_ = th.Clock.Until(ctx, timing.Plugins.For(left), func() (bool, error) {
		table, err := proc.Read()
		areAtWork := err == nil && fleet.PluginsAtWork(server, table)
		waited = waited || areAtWork
		return !areAtWork, nil
	})
	return waited
}

// observeSettled observes an agent once its tmux server's plugins have done, and the shells that they
// made have run what was typed into them.
func (th *tmuxHosts) observeSettled(ctx context.Context, name string) (snap *fleet.Snapshot, server proc.Process, _ error) {
	var calmAt time.Time
	err := th.Clock.Until(ctx, timing.Shells, func() (_ bool, err error) {
		snap, err = th.Observe(ctx, fleet.Scope{Names: []string{name}})
		if err != nil || len(snap.Panes) == 0 {
			return true, err
		}
		server, _ = snap.Table.Get(snap.Panes[0].ServerPID)
		if th.awaitPlugins(ctx, server) {
			return false, nil
		}
		a, now := snap.Agents[0], th.Clock.Now()
		mayBeRestored := ranBefore(a, server) || now.Sub(server.Started) < youngServer
		warms := func(pane tmux.Pane) bool { return isWarming(a, pane, snap.Table, now) }
		if mayBeRestored && slices.ContainsFunc(a.Panes, warms) {
			calmAt = now.Add(commandTime)
		}
		return a.Live != nil || now.After(calmAt), nil
	})
	return snap, server, core.TimedOut(err, "%s was not started, since new shells keep appearing in its tmux session", name)
}

// ranBefore reports whether an agent last ran under an earlier server.
func ranBefore(a *fleet.Agent, server proc.Process) bool {
	return a.Run.Phase != "" && max(a.Run.Host.Start, a.Run.Live.Start) < server.Start
}

const (
	// shellStartTime is how long a new shell may take over its rc files, and
	// retypedTime how long if a line is known to be waiting for it.
	shellStartTime = 8 * time.Second
	retypedTime    = 30 * time.Second
	// commandTime is how long a shell takes to run a line that it has read.
	commandTime = 500 * time.Millisecond
	// unusedWithin allows for a shell that queries its terminal as it starts, and
	// for how coarsely a terminal's times are kept.
	unusedWithin = 10 * time.Second
)

// isWarming reports whether a pane's new shell has yet to show what will run there.
func isWarming(a *fleet.Agent, pane tmux.Pane, table *proc.Table, now time.Time) bool {
	shell, alive := table.Get(pane.PID)
	self, _ := table.Get(os.Getpid())
	hasProgram := slices.ContainsFunc(a.Stacks, func(s *fleet.Stack) bool { return s.Pane.ID == pane.ID })
	if !alive || hasProgram || shell.TTY == self.TTY || !proc.IsShell(proc.Argv(shell.PID)) {
		return false
	}
	age := now.Sub(shell.Started).Abs()
	hasLineWaiting := age < retypedTime && proc.HasUnreadInput(pane.TTY)
	return hasLineWaiting || age < shellStartTime && standsIn(a, pane) && !fleet.Vacant(pane, table)
}

// standsIn reports whether a pane is where the agent's own would be.
func standsIn(a *fleet.Agent, pane tmux.Pane) bool { return len(a.Panes) == 1 || pane.Namesake }

// isRestored reports whether a pane stands where the agent's did, and holds only
// a shell that nobody has typed into.
func (th *tmuxHosts) isRestored(ctx context.Context, a *fleet.Agent, pane tmux.Pane, table *proc.Table) bool {
	shell, alive := table.Get(pane.PID)
	if !alive || !standsIn(a, pane) || !fleet.Vacant(pane, table) {
		return false
	}
	// The terminal cannot tell of keys in a shell's first seconds, but tmux can, until
	// the next attach. A plugin itself takes a client through each session it makes.
	visit, err := th.Tmux.LastVisit(ctx, pane.ID)
	if err != nil || visit.Typed || visit.Attached.Sub(shell.Started) > unusedWithin {
		return false
	}
	lastKey, err := files.LastRead(pane.TTY)
	return err == nil && lastKey.Sub(shell.Started) < unusedWithin
}
