package upkeep

import (
	"context"
	"fmt"

	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
)

// Restart replaces an agent's program with a new process on the same session,
// or starts it if it is stopped. Flags, unless nil, replace its own flags. If the
// caller runs under that very program, the restart is only scheduled.
func (u *Upkeep) Restart(ctx context.Context, name string, how api.Roll) api.Outcome {
	return u.replaceOrSchedule(ctx, name, state.Relaunch{Flags: how.Flags, Force: how.Force})
}

// Renew is Restart on a fresh session. It retires the old one.
func (u *Upkeep) Renew(ctx context.Context, name string, how api.Renewal) api.Outcome {
	return u.replaceOrSchedule(ctx, name, state.Relaunch{Fresh: true, CarryOver: how.CarryOver, Force: how.Force})
}

// replaceOrSchedule carries out a request, unless it comes from the agent itself.
func (u *Upkeep) replaceOrSchedule(ctx context.Context, name string, request state.Relaunch) api.Outcome {
	before, err := u.Glance(ctx, name)
	if err == nil {
		err = api.WithCode(api.ExitUsage, before.Home.CheckFlags(request.Flags))
	}
	if err != nil {
		return api.Failure(name, err)
	}
	if core.IsCalledFrom(before) {
		return u.schedule(ctx, before, request)
	}
	r := u.launcher.Replacement(request, launch.Order{Guard: func(a *fleet.Agent) error {
		if before.Running() && before.Wanted() && !a.Running() && !a.Wanted() && a.Record.Away == nil {
			return fmt.Errorf("%s was not started: %w", name, core.ErrStopped)
		}
		return nil
	}})
	err = u.gate.Pass(ctx, name, r.Passage())
	if r.WasRunning && !request.Fresh {
		return core.Conclude(name, r.After, core.Restarted, err)
	}
	return core.Conclude(name, r.After, core.Started, err)
}
