// Package upkeep keeps a fleet running: it stops, restarts, rolls, drains, resumes and pins agents, and
// puts them to sleep.
package upkeep

import (
	"context"

	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
)

// Upkeep acts on the agents of one fleet.
type Upkeep struct {
	*core.Core
	gate     *gate.Gate
	launcher *launch.Launcher
	trust    Trust
}

// Trust answers an agent's request for folder trust, if it has just been migrated to that folder. It
// returns the agent as it is afterwards. The caller has the lock.
type Trust func(ctx context.Context, name string) (*fleet.Agent, error)

// New returns one that ends programs through the gate, and starts them with the launcher.
func New(c *core.Core, g *gate.Gate, l *launch.Launcher, trust Trust) *Upkeep {
	return &Upkeep{c, g, l, trust}
}
