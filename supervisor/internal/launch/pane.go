package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

const (
	// youngServer is how long after a server's start its plugins may still take a pane.
	youngServer = time.Minute
	maxTries    = 4
)

var (
	errPaneClosed = errors.New("its pane closed first")
	errAppeared   = errors.New("it has just appeared by itself")
)

func paneClosed(name string) error {
	return advice.Errorf("%s did not start: %w; %s may say why", name, errPaneClosed, advice.CA("events", name))
}

func appeared(a *fleet.Agent) error {
	return fmt.Errorf("%s's %s was not started in pane %s: %w", a.Name, a.Home.Name, a.Live.Pane.ID, errAppeared)
}

// tmuxHosts are the real Hosts.
type tmuxHosts struct {
	*core.Core
	gate *gate.Gate
}

// Run implements Hosts.
func (th *tmuxHosts) Run(ctx context.Context, a *fleet.Agent, p Plan, spec host.Spec) (*fleet.Agent, error) {
	for try := 1; ; try++ {
		after, server, err := th.tryHost(ctx, a, p, spec, try > 1)
		displaced := errors.Is(err, errPaneClosed) && server.Alive() && th.Clock.Since(server.Started) < youngServer
		if try == maxTries || !displaced && !errors.Is(err, tmux.ErrSessionExists) {
			return after, err
		}
		th.Debug.Note(a.Name, "start", "looking again: %v", err)
		p.TakesPane = false
		// With its tmux session gone too, it was the user who closed the pane.
		if now, lookErr := th.Look(ctx, a.Name); lookErr != nil || displaced && now.TmuxSession == "" {
			return nil, errors.Join(err, lookErr)
		}
	}
}

// tryHost holds the spec back until the plugins have done, so that they cost no
// start of the program. It also returns the pane's tmux server.
func (th *tmuxHosts) tryHost(ctx context.Context, a *fleet.Agent, p Plan, spec host.Spec, isRetry bool) (_ *fleet.Agent, server proc.Process, _ error) {
	offer, err := host.NewOffer(th.State, a.Name)
	if err != nil {
		return nil, server, err
	}
	var h proc.Process
	handed := false
	defer func() {
		offer.Withdraw()
		if !handed {
			// It must not be the one to read the next try's pipe.
			th.Clock.SoonGone(h.ID)
		}
	}()
	if p.TakesPane {
		release, err := offer.HandForGood(spec)
		if err != nil {
			return nil, server, err
		}
		defer release()
		handed = true
	}
	// Once tmux has been asked, the host must get its spec even after Ctrl+C.
	lasting := context.WithoutCancel(ctx)
	argv := []string{th.Self, fleet.HostMode, a.Name, offer.Path}
	pane, err := th.place(lasting, p, isRetry, tmux.Spawn{Name: a.Name, Dir: a.Workspace, Argv: argv})
	if err != nil {
		return nil, server, err
	}
	if pane.ServerQuits {
		th.User.Say("tmux has exit-unattached on, so it ends every agent when no client is attached; take that out of its config")
	}
	h, _ = proc.Lookup(pane.PID)
	server, _ = proc.Lookup(h.Parent)
	if !handed && (th.awaitPlugins(ctx, server) || isRetry) {
		snap, _, err := th.observeSettled(lasting, a.Name)
		if err != nil {
			return nil, server, err
		}
		// Beside this host, a program that was retyped would pass for the user's own.
		hasRival := !isRetry && len(snap.Agents[0].Stacks) > 0
		if hasRival || !slices.ContainsFunc(snap.Panes, func(now tmux.Pane) bool { return now.PID == pane.PID }) {
			return nil, server, paneClosed(a.Name)
		}
		if err := th.gate.FreeSession(lasting, a, p.Home, p.Session); err != nil {
			return nil, server, err
		}
	}
	if !handed {
		offer.Hand(spec)
		handed = true
	}
	after, err := th.await(ctx, a.Name, pane, p.Asleep)
	return after, server, err
}

// place runs the host where it disturbs nothing: in the pane given if only an idle shell or a spent
// host is there, in a shell that a plugin has put in the agent's place, or else in a new window or
// tmux session.
func (th *tmuxHosts) place(ctx context.Context, p Plan, isRetry bool, spawn tmux.Spawn) (tmux.Pane, error) {
	snap, server, err := th.observeSettled(ctx, spawn.Name)
	if err != nil {
		return tmux.Pane{}, err
	}
	a := snap.Agents[0]
	switch {
	case a.ObserveErr != nil:
		return tmux.Pane{}, a.ObserveErr
	case a.Live != nil:
		return tmux.Pane{}, appeared(a)
	case a.Hosted():
		return th.gate.Take(ctx, a, a.HostPane, snap.Table, spawn)
	}
	for _, pane := range snap.Panes {
		// After /exit, a host becomes a shell and keeps its pid.
		wasHosts := pane.PID == a.Run.Host.PID && (pane.Dead || snap.Table.Has(a.Run.Host))
		isGiven := pane.ID == p.Pane.ID && pane.PID == p.Pane.PID
		if (wasHosts || isGiven) && th.gate.MayTake(a, pane, snap.Table) {
			return th.gate.Take(ctx, a, pane, snap.Table, spawn)
		}
	}
	for _, pane := range a.Panes {
		if (isRetry || ranBefore(a, server)) && th.isRestored(ctx, a, pane, snap.Table) {
			return th.gate.Take(ctx, a, pane, snap.Table, spawn)
		}
	}
	if a.TmuxSession != "" {
		return th.Tmux.NewWindow(ctx, a.TmuxSession, spawn)
	}
	return th.Tmux.NewSession(ctx, spawn)
}

// Wake implements Hosts.
func (th *tmuxHosts) Wake(ctx context.Context, a *fleet.Agent) (*fleet.Agent, error) {
	if err := th.gate.Wake(a); err != nil {
		return nil, err
	}
	return th.await(ctx, a.Name, a.HostPane, false)
}

// await returns the agent once it IsUp, or if asleep is true, once its host sleeps. The host's run
// file is far cheaper than a look, and so says when to take one. In case the host cannot write that
// file, it also looks now and then, and believes two looks in a row: a failure can still follow the
// program's first frame.
func (th *tmuxHosts) await(ctx context.Context, name string, pane tmux.Pane, asleep bool) (a *fleet.Agent, _ error) {
	const firstLook, laterLooks = 5 * time.Second, 2 * time.Second
	h, _ := proc.Lookup(pane.PID)
	nextLook, wasUp := th.Clock.Now().Add(firstLook), false
	err := th.Clock.Until(ctx, timing.Start, func() (_ bool, err error) {
		alive := h.Alive()
		run, _ := th.State.Run(name)
		if run.Host.PID != pane.PID {
			run = state.Run{}
		}
		isDone := run.Phase == state.Running || run.Phase == state.Asleep && asleep
		switch {
		case run.Error != "":
			if run.Phase == state.Failed {
				th.Clock.SoonGone(h.ID)
			}
			return false, advice.Errorf("%s did not start. %s\nits pin is unchanged; %s checks the session for damage",
				name, render.Lines(run.Error), advice.CA("doctor", name))
		case !alive || run.Phase == state.Exited || run.Phase == state.Stopped:
			return false, paneClosed(name)
		case !isDone && th.Clock.Now().Before(nextLook):
			return false, nil
		}
		a, err = th.Glance(ctx, name)
		switch {
		case err != nil || isDone && (a.IsUp() || run.Phase == state.Asleep):
			return true, err
		case a.Stranger != nil && a.State == api.Unknown:
			return false, advice.Errorf("%s was left running, but %s; see %s", name, a.Reason, advice.CA("doctor", name))
		case a.IsUp() && wasUp:
			_, err = th.SettlePlace(a)
			return true, err
		}
		nextLook, wasUp = th.Clock.Now().Add(laterLooks), a.IsUp()
		return false, nil
	})
	if err != nil {
		return nil, core.TimedOut(err, "%s is not ready yet, and was left starting; look at its pane with `tmux attach -t =%[1]s`", name)
	}
	return a, nil
}
