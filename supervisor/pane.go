package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

// How a start gets its pane. Restore plugins make that harder: as a server starts
// they make the tmux sessions of last time, each with a shell, replace the only
// pane, and may retype its old command line.

const (
	// pluginTime is how long after its start a server's plugins are waited for.
	pluginTime = 10 * time.Second
	// youngServer is how long after its start they may still take a pane.
	youngServer = time.Minute
	maxTries    = 4
)

var (
	errPaneClosed = errors.New("its pane closed first")
	errAppeared   = errors.New("it has just appeared by itself")
)

func paneClosed(name string) error {
	return fmt.Errorf("%s did not start: %w; `ca events %[1]s` may say why", name, errPaneClosed)
}

func appeared(a *fleet.Agent) error {
	return fmt.Errorf("%s's %s was not started in pane %s: %w", a.Name, a.Home.Name(), a.Live.Pane.ID, errAppeared)
}

// runHost gives a host a pane and its spec, and returns the agent once that is up.
func (s *Supervisor) runHost(ctx context.Context, a *fleet.Agent, p plan, spec host.Spec) (*fleet.Agent, error) {
	for try := 1; ; try++ {
		after, server, err := s.tryHost(ctx, a, p, spec, try > 1)
		displaced := errors.Is(err, errPaneClosed) && server.Alive() && time.Since(server.Started) < youngServer
		if try == maxTries || !displaced && !errors.Is(err, tmux.ErrSessionExists) {
			return after, err
		}
		s.fleet.Debug.Note(a.Name, "start", "looking again: %v", err)
		p.takesPane = false
		// With its tmux session gone too, it was the user who closed the pane.
		if now, lookErr := s.look(ctx, a.Name); lookErr != nil || displaced && now.TmuxSession == "" {
			return nil, errors.Join(err, lookErr)
		}
	}
}

// tryHost holds the spec back until the plugins have done, so that they cost no
// start of the program. It also returns the pane's tmux server.
func (s *Supervisor) tryHost(ctx context.Context, a *fleet.Agent, p plan, spec host.Spec, isRetry bool) (_ *fleet.Agent, server proc.Process, _ error) {
	offer, err := host.NewOffer(s.fleet.State, a.Name)
	if err != nil {
		return nil, server, err
	}
	var h proc.Process
	handed := false
	defer func() {
		if offer.Withdraw(); !handed {
			// It must not be the one to read the next try's pipe.
			proc.Wait([]proc.ID{h.ID}, 2*time.Second)
		}
	}()
	if p.takesPane {
		release, err := offer.HandForGood(spec)
		if err != nil {
			return nil, server, err
		}
		defer release()
		handed = true
	}
	// Once tmux has been asked, the host must get its spec even after Ctrl+C.
	lasting := context.WithoutCancel(ctx)
	pane, err := s.place(lasting, p, isRetry, tmux.Spawn{Name: a.Name, Dir: a.Workspace, Argv: []string{s.self, fleet.HostMode, a.Name, offer.Path}})
	if err != nil {
		return nil, server, err
	}
	if pane.ServerQuits {
		s.say("tmux has exit-unattached on, so it ends every agent when no client is attached; take that out of its config")
	}
	h, _ = proc.Lookup(pane.PID)
	server, _ = proc.Lookup(h.Parent)
	if !handed && (s.awaitPlugins(ctx, server) || isRetry) {
		snap, _, err := s.observeSettled(lasting, a.Name)
		if err != nil {
			return nil, server, err
		}
		// Beside this host, a program that was retyped would pass for the user's own.
		hasRival := !isRetry && len(snap.Agents[0].Stacks) > 0
		if hasRival || !slices.ContainsFunc(snap.Panes, func(now tmux.Pane) bool { return now.PID == pane.PID }) {
			return nil, server, paneClosed(a.Name)
		}
		if err := s.freeSession(lasting, a, p.home, p.session); err != nil {
			return nil, server, err
		}
	}
	if !handed {
		offer.Hand(spec)
		handed = true
	}
	after, err := s.await(ctx, a.Name, pane, p.asleep)
	return after, server, err
}

// awaitPlugins waits while a new server's plugins are at work, and reports whether
// they were.
func (s *Supervisor) awaitPlugins(ctx context.Context, server proc.Process) (waited bool) {
	for time.Since(server.Started).Abs() < pluginTime {
		table, err := proc.Read()
		if err != nil || !fleet.PluginsAtWork(server, table) || sleep(ctx, 100*time.Millisecond) != nil {
			break
		}
		waited = true
	}
	return waited
}

// place runs the host where it disturbs nothing: in the pane given if only an
// idle shell or a spent host is there, in a shell that a plugin has put in the
// agent's place, or else in a new window or tmux session.
func (s *Supervisor) place(ctx context.Context, p plan, isRetry bool, spawn tmux.Spawn) (tmux.Pane, error) {
	snap, server, err := s.observeSettled(ctx, spawn.Name)
	if err != nil {
		return tmux.Pane{}, err
	}
	a := &snap.Agents[0]
	switch {
	case a.ObserveErr != nil:
		return tmux.Pane{}, a.ObserveErr
	case a.Live != nil:
		return tmux.Pane{}, appeared(a)
	case a.Host != nil:
		return s.fleet.Tmux.Respawn(ctx, a.HostPane.ID, spawn)
	}
	for _, pane := range snap.Panes {
		// After /exit, a host becomes a shell and keeps its pid.
		wasHosts := pane.PID == a.Run.Host.PID && (pane.Dead || snap.Table.Has(a.Run.Host))
		isGiven := pane.ID == p.pane.ID && pane.PID == p.pane.PID
		if isGiven && p.takesPane || (wasHosts || isGiven) && fleet.Vacant(pane, snap.Table) {
			return s.fleet.Tmux.Respawn(ctx, pane.ID, spawn)
		}
	}
	if isRetry || ranBefore(a, server) {
		if i := slices.IndexFunc(a.Panes, func(pane tmux.Pane) bool { return s.isRestored(ctx, a, pane, snap.Table) }); i >= 0 {
			return s.fleet.Tmux.Respawn(ctx, a.Panes[i].ID, spawn)
		}
	}
	if a.TmuxSession != "" {
		return s.fleet.Tmux.NewWindow(ctx, a.TmuxSession, spawn)
	}
	return s.fleet.Tmux.NewSession(ctx, spawn)
}

// observeSettled observes an agent once its tmux server's plugins have done, and
// the shells that they made have run what was typed into them.
func (s *Supervisor) observeSettled(ctx context.Context, name string) (snap *fleet.Snapshot, server proc.Process, err error) {
	for calmAt := time.Now(); ; {
		if snap, err = s.fleet.Observe(ctx, fleet.Scope{Names: []string{name}}); err != nil || len(snap.Panes) == 0 {
			return snap, server, err
		}
		a := &snap.Agents[0]
		server, _ = snap.Table.Get(snap.Panes[0].ServerPID)
		if s.awaitPlugins(ctx, server) {
			continue
		}
		mayBeRestored := ranBefore(a, server) || time.Since(server.Started) < youngServer
		if mayBeRestored && slices.ContainsFunc(a.Panes, func(pane tmux.Pane) bool { return isWarming(a, pane, snap.Table) }) {
			calmAt = time.Now().Add(commandTime)
		}
		if a.Live != nil || time.Now().After(calmAt) {
			return snap, server, nil
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, server, err
		}
	}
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
func isWarming(a *fleet.Agent, pane tmux.Pane, table *proc.Table) bool {
	shell, alive := table.Get(pane.PID)
	self, _ := table.Get(os.Getpid())
	hasProgram := slices.ContainsFunc(a.Stacks, func(s fleet.Stack) bool { return s.Pane.ID == pane.ID })
	if !alive || hasProgram || shell.TTY == self.TTY || !proc.IsShell(proc.Argv(shell.PID)) {
		return false
	}
	age := time.Since(shell.Started).Abs()
	return age < retypedTime && proc.HasUnreadInput(pane.TTY) || age < shellStartTime && standsIn(a, pane) && !fleet.Vacant(pane, table)
}

// standsIn reports whether a pane is where the agent's own would be.
func standsIn(a *fleet.Agent, pane tmux.Pane) bool { return len(a.Panes) == 1 || pane.Namesake }

// isRestored reports whether a pane stands where the agent's did, and holds only
// a shell that nobody has typed into.
func (s *Supervisor) isRestored(ctx context.Context, a *fleet.Agent, pane tmux.Pane, table *proc.Table) bool {
	shell, alive := table.Get(pane.PID)
	if !alive || !standsIn(a, pane) || !fleet.Vacant(pane, table) {
		return false
	}
	// The terminal cannot tell of keys in a shell's first seconds, but tmux can, until
	// the next attach. A plugin itself takes a client through each session it makes.
	visit, err := s.fleet.Tmux.LastVisit(ctx, pane.ID)
	if err != nil || visit.Typed || visit.Attached.Sub(shell.Started) > unusedWithin {
		return false
	}
	lastKey, err := files.LastRead(pane.TTY)
	return err == nil && lastKey.Sub(shell.Started) < unusedWithin
}
