package upkeep

import (
	"context"
	"slices"

	"ca/internal/proc"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

// Follow keeps adopting whatever a script runs in an agent's pane, once the host has lost it. It ends
// with the pane, when the agent has a host again, or when no program appears.
func (u *Upkeep) Follow(ctx context.Context, name, pane string) error {
	for {
		var live *fleet.Stack
		err := u.Clock.Until(ctx, timing.Appear, func() (bool, error) {
			a, err := u.Glance(ctx, name)
			if err != nil {
				return false, err
			}
			hasPane := slices.ContainsFunc(a.Panes, func(p tmux.Pane) bool { return p.ID == pane })
			if a.ObserveErr == nil && (a.Hosted() || !hasPane || !a.Wanted()) {
				return true, nil
			}
			if core.Adoptable(a) && a.Live.Opened {
				live = a.Live
			}
			return live != nil, nil
		})
		if live == nil {
			return err
		}
		u.Debug.Error(name, "adopting", u.WithAgent(ctx, name, u.AdoptIfSettled))
		isGone := func(id proc.ID) bool { return !id.Alive() }
		u.Clock.Soon(timing.Follow, func() bool { return slices.ContainsFunc(live.IDs(), isGone) })
	}
}
