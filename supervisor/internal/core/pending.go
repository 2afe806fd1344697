package core

import (
	"cmp"
	"context"
	"errors"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// What an agent has yet to do by itself, and an end of its program would strand.

// KeptAwake returns what sleep would strand. It needs a Look.
func (c *Core) KeptAwake(ctx context.Context, a *fleet.Agent) api.Blockers {
	if a.Live == nil {
		return api.Blockers{}
	}
	w := policy.Wakefulness{
		Mailbox: c.Config.Agent(a.Name).Mailbox, Others: a.Live.Others,
		LogBytes: a.Home.Sessions().Size(a.Conversation()), LogLimit: int64(c.Config.SessionWarnMB) << 20,
	}
	// A variable that only its launch had may have turned the mailbox on.
	if own, err := configs.LaunchOf(proc.Environ(a.Live.Inner().PID)); err == nil {
		w.Mailbox = w.Mailbox || own.Agent(a.Name).Mailbox
	}
	if request, isScheduled := c.Scheduled(a); isScheduled {
		w.Asked = request.Command()
	}
	var dutiesErr error
	w.Duties, dutiesErr = a.Live.ReadDuties(ctx)
	// An attach takes no lock, so this comes last.
	w.Viewed, w.Err = c.IsViewed(ctx, a.Live.Pane.ID)
	w.Err = cmp.Or(dutiesErr, w.Err)
	return policy.KeepsAwake(w)
}

// Scheduled returns the request that an agent has made of itself, unless that has lapsed.
func (c *Core) Scheduled(a *fleet.Agent) (state.Scheduled, bool) {
	request, isScheduled := c.State.Scheduled(a.Name)
	return request, isScheduled && CheckCurrent(a, request) == nil
}

// errLapsed means that the program which made a request is no longer the agent's.
var errLapsed = errors.New("its process or its session has changed since")

// CheckCurrent fails if a request that an agent has made of itself has lapsed.
func CheckCurrent(a *fleet.Agent, request state.Scheduled) error {
	if a.Live == nil || a.Live.Inner().ID != request.Live || a.Live.Shown.Settled() && a.Session() != request.Session {
		return errLapsed
	}
	return nil
}

// DescribeScheduled says when a request takes effect.
func DescribeScheduled(request state.Relaunch) string {
	when := "when its turn ends, and no subagent, background shell or draft is left"
	if request.Force {
		when = "as soon as that command has returned"
	}
	return "`" + request.Command() + "` takes effect " + when
}
