package gate

import (
	"context"
	"slices"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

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
		proc.Wait([]proc.ID{root}, time.Second)
		return true
	})
}
