// Package supervisor is the verbs on one machine's agents. It only wires the features together: each
// is a package of its own, and is handed what it needs.
package supervisor

import (
	"context"
	"os/exec"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/poll"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/doctor"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/report"
	"ca/supervisor/internal/reshape"
	"ca/supervisor/internal/talk"
	"ca/supervisor/internal/transfer"
	"ca/supervisor/internal/upkeep"
)

// Supervisor acts on one fleet.
type Supervisor struct {
	core     *core.Core
	launch   *launch.Launcher
	talk     *talk.Talk
	upkeep   *upkeep.Upkeep
	reshape  *reshape.Reshape
	transfer *transfer.Transfer
	doctor   *doctor.Doctor
	report   *report.Report
}

var _ api.Here = (*Supervisor)(nil)

// New returns the supervisor of the fleet that the settings describe.
func New(cfg *configs.Config, user api.User) (*Supervisor, error) {
	f := fleet.New(cfg)
	c, err := core.New(f, f, poll.System, user)
	if err != nil {
		return nil, err
	}
	g := gate.New(c, nil)
	l := launch.New(c, g, nil)
	t := talk.New(c, l)
	return &Supervisor{
		c, l, t, upkeep.New(c, g, l, t.TrustIfMigrated), reshape.New(c, g, l),
		transfer.New(c, g, l.Planner), doctor.New(c, g, l), report.New(c),
	}, nil
}

// Executable returns the path by which hosts and services run ca.
func (s *Supervisor) Executable() string { return s.core.Self }

// TmuxSocket returns the socket of the fleet's tmux server.
func (s *Supervisor) TmuxSocket() string { return s.core.Tmux.Socket }

// Bounds returns those of the agent that runs this command, or nil.
func (s *Supervisor) Bounds() *api.Bounds { return s.core.Caller.Bounds() }

// Attach shows a running agent, or returns the command that does.
func (s *Supervisor) Attach(ctx context.Context, up api.Outcome) (*exec.Cmd, error) {
	return s.launch.Attach(ctx, up)
}
