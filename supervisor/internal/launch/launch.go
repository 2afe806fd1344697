// Package launch makes every start of an agent: it plans the start, gives it a pane and a host, and
// waits until the program is up. What it has to end first, it takes through the gate.
package launch

import (
	"context"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
)

// Launcher starts the agents of one fleet.
type Launcher struct {
	*Planner
	gate  *gate.Gate
	hosts Hosts
}

// Hosts run the programs. Each method returns the agent once it is up, at a dialog or asleep.
type Hosts interface {
	// Run gives the agent a pane with a new host.
	Run(context.Context, *fleet.Agent, Plan, host.Spec) (*fleet.Agent, error)
	// Wake has the host of a sleeping agent start its program.
	Wake(context.Context, *fleet.Agent) (*fleet.Agent, error)
}

// New returns a launcher. hosts is nil outside tests.
func New(c *core.Core, g *gate.Gate, hosts Hosts) *Launcher {
	if hosts == nil {
		hosts = &tmuxHosts{c, g}
	}
	return &Launcher{&Planner{Core: c, Executables: &Executables{Core: c}}, g, hosts}
}

// Order is what a command wants of a start.
type Order struct {
	api.Launch
	// Env, unless nil, stands for the environment that the agent runs with, or else the caller's.
	Env environ.List
	// Finishing are the holds that the command is there to finish.
	Finishing []api.HoldKind
	// OntoPin replaces a program that a restore plugin has started on another session than the pin.
	OntoPin bool
	// Guard, if set, is asked at each look whether to go on.
	Guard func(*fleet.Agent) error
	// Adjust, if set, may change or refuse the plan, once that has its session.
	Adjust func(*Plan) error
}

func (o Order) guard(a *fleet.Agent) error {
	if o.Guard == nil {
		return nil
	}
	return o.Guard(a)
}

// choosesSession is true if the order outranks the pin.
func (o Order) choosesSession() bool { return o.Fresh || o.Session != "" }

// afresh returns the command that does what was ordered, but on a fresh session. It is nil for an
// agent that no such command could start.
func (o Order) afresh(a *fleet.Agent) advice.Command {
	switch {
	case a.Record.Drain != nil:
		return nil
	case a.Running() || a.Record.Exists() && o.Flags == nil:
		return advice.CA("new", a.Name)
	}
	up := advice.CA("up", a.Name, "--fresh")
	if o.Dir != "" {
		up = append(up, "--dir", o.Dir)
	}
	if o.Program != "" {
		up = append(up, "--program", o.Program)
	}
	if o.Flags != nil {
		up = append(append(up, "--"), o.Flags...)
	}
	return up
}
