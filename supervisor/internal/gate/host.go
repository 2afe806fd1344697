package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/terminate"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

// endThroughHost has the host end its program, so that it does not take that for a crash.
func (g *Gate) endThroughHost(ctx context.Context, a *fleet.Agent, op host.Op, ender terminate.Ender) error {
	deadline := g.Clock.Now().Add(timing.Shutdown.Limit)
	answered, err := g.askHost(a, op, ender, deadline)
	rest := timing.Shutdown.For(-g.Clock.Since(deadline))
	switch {
	case op == host.Stop:
		g.Clock.Soon(rest, func() bool { return !a.Host.Alive() })
		err = errors.Join(err, ender.End(terminate.ServerGrace, []proc.ID{a.Host.ID}, nil))
		g.ClosePane(ctx, a.Host.ID)
	case op == host.Hold && !answered:
		g.Clock.Soon(rest, func() bool {
			run, _ := g.State.Run(a.Name)
			return !a.Host.Alive() || run.Host == a.Host.ID && run.Phase == state.Stopped
		})
	}
	return err
}

// askHost uses the host's socket. If that is gone it sends a signal, which is not answered.
func (g *Gate) askHost(a *fleet.Agent, op host.Op, ender terminate.Ender, deadline time.Time) (answered bool, _ error) {
	err := host.Ask(g.State, a.Name, host.Request{Host: a.Host.ID, Op: op, Why: ender.Evidence}, deadline)
	if err == nil {
		return true, nil
	}
	g.Debug.Error(a.Name, "asking the host", err)
	if op == host.Sleep {
		return false, advice.Errorf("%s's host did not answer: %w; %s gives it a new one",
			a.Name, err, advice.CA("restart", a.Name))
	}
	return false, ender.Send(op.Signal(), a.Host.ID)
}

// Wake has a sleeping agent's host start its program. It is here since it may take a signal.
func (g *Gate) Wake(a *fleet.Agent) error {
	answered, err := g.askHost(a, host.Wake, g.ender(a, a.Pin, "it is wanted"), g.Clock.Now().Add(timing.Host.Limit))
	if err == nil && !answered {
		// Until the host has acted on the signal, its run file may tell of an earlier refusal.
		g.Clock.Soon(timing.Host, func() bool {
			run, _ := g.State.Run(a.Name)
			return !run.At.Equal(a.Run.At)
		})
	}
	return err
}

// Release ends a host that was asked to hold its pane, if no start has taken that. It would
// otherwise bring the agent back as it was.
func (g *Gate) Release(ctx context.Context, a *fleet.Agent, evidence string) error {
	if !a.Hosted() || !g.hasEmptied(a.Host.ID) || g.Clock.SoonGone(a.Host.ID) {
		return nil
	}
	return g.endThroughHost(ctx, a, host.Stop, g.ender(a, a.Pin, evidence))
}

func (g *Gate) noteEmptied(id proc.ID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.emptied = append(g.emptied, id)
}

func (g *Gate) hasEmptied(id proc.ID) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.emptied, id)
}

// MayTake reports whether a start may replace what runs in a pane: a shell at its prompt, a host
// whose program this gate has ended, or the agent's host if that only holds the pane.
func (g *Gate) MayTake(a *fleet.Agent, pane tmux.Pane, table *proc.Table) bool {
	root, _ := table.Get(pane.PID)
	isSpent := a.Hosted() && a.HostPane.ID == pane.ID && a.Live == nil && a.Stranger == nil && !a.Asleep()
	return isSpent || g.hasEmptied(root.ID) || fleet.Vacant(pane, table)
}

// Take runs a new host in place of what is in a pane, if it MayTake that.
func (g *Gate) Take(ctx context.Context, a *fleet.Agent, pane tmux.Pane, table *proc.Table, spawn tmux.Spawn) (tmux.Pane, error) {
	if !g.MayTake(a, pane, table) {
		return tmux.Pane{}, api.Errorf(api.ExitBusy, "%s was not started, since its pane is in use; look with %s",
			a.Name, advice.CA("attach", a.Name))
	}
	return g.Tmux.Respawn(ctx, pane.ID, spawn)
}

// ClosePane closes the pane that has that process, if nothing else runs there.
func (g *Gate) ClosePane(ctx context.Context, root proc.ID) {
	g.Clock.Soon(timing.Pane, func() bool {
		panes, _ := g.Tmux.Panes(ctx)
		i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.PID == root.PID })
		if i < 0 {
			return true
		}
		table, err := proc.Read()
		if err != nil || !fleet.Vacant(panes[i], table) || !panes[i].Dead && !table.Has(root) {
			return false
		}
		_ = g.Tmux.KillPane(ctx, panes[i].ID)
		g.Clock.SoonGone(root)
		return true
	})
}
