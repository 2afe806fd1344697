// Package transfer takes agents to and from other machines: it exports and imports them, and does one
// machine's part in a move.
package transfer

import (
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
)

// Transfer acts on the agents of one fleet.
type Transfer struct {
	*core.Core
	gate    *gate.Gate
	planner *launch.Planner
}

// New returns one that ends programs through the gate, and checks starts with the planner.
func New(c *core.Core, g *gate.Gate, p *launch.Planner) *Transfer { return &Transfer{c, g, p} }
