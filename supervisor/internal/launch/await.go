package launch

import (
	"context"
	"time"

	"ca/internal/advice"
	"ca/internal/proc"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

// Wake implements Hosts.
func (th *tmuxHosts) Wake(ctx context.Context, a *fleet.Agent) (*fleet.Agent, error) {
	if err := th.gate.Wake(a); err != nil {
		return nil, err
	}
	return th.await(ctx, a.Name, a.HostPane, false)
}

// await returns the agent once it IsUp, or if asleep is true, once its host sleeps. The host's run
// file is far cheaper than a look, and so says when to take one. In case the host cannot write that
// file, it also looks now and then, and believes two looks in a row: a failure can still follow the
// program's first frame.
func (th *tmuxHosts) await(ctx context.Context, name string, pane tmux.Pane, asleep bool) (a *fleet.Agent, _ error) {
	const firstLook, laterLooks = 5 * time.Second, 2 * time.Second
	h, _ := proc.Lookup(pane.PID)
	nextLook, wasUp := th.Clock.Now().Add(firstLook), false
	err := th.Clock.Until(ctx, timing.Start, func() (_ bool, err error) {
		alive := h.Alive()
		run, _ := th.State.Run(name)
		if run.Host.PID != pane.PID {
			run = state.Run{}
		}
		isDone := run.Phase == state.Running || run.Phase == state.Asleep && asleep
		switch {
		case run.Error != "":
			if run.Phase == state.Failed {
				proc.Wait([]proc.ID{h.ID}, time.Second)
			}
			return false, advice.Errorf("%s did not start. %s\nits pin is unchanged; %s checks the session for damage",
				name, render.Lines(run.Error), advice.CA("doctor", name))
		case !alive || run.Phase == state.Exited || run.Phase == state.Stopped:
			return false, paneClosed(name)
		case !isDone && th.Clock.Now().Before(nextLook):
			return false, nil
		}
		a, err = th.Glance(ctx, name)
		switch {
		case err != nil || isDone && (a.IsUp() || run.Phase == state.Asleep):
			return true, err
		case a.IsUp() && wasUp:
			_, err = th.SettlePlace(a)
			return true, err
		}
		nextLook, wasUp = th.Clock.Now().Add(laterLooks), a.IsUp()
		return false, nil
	})
	if err != nil {
		return nil, core.TimedOut(err, "%s is not ready yet, and was left starting; look at its pane with `tmux attach -t =%[1]s`", name)
	}
	return a, nil
}
