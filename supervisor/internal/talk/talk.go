// Package talk is how ca talks to agents: it sends, answers, interrupts and waits.
package talk

import (
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/launch"
)

// Talk talks to the agents of one fleet.
type Talk struct {
	*core.Core
	launcher *launch.Launcher
}

// New returns one that starts agents with the launcher.
func New(c *core.Core, l *launch.Launcher) *Talk { return &Talk{c, l} }
