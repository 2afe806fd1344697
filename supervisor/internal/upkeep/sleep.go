package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/policy"
)

// Sleep ends each agent's program and leaves its host, which starts the program again at a key, an
// attach or a send. It is refused as a stop is, and also by whatever sleep would strand.
func (u *Upkeep) Sleep(ctx context.Context, agents []string, force bool) []api.Outcome {
	return core.Parallel(agents, core.AtOnce, func(name string) api.Outcome {
		n := u.napFor(force)
		err := u.gate.Pass(ctx, name, n.passage)
		return core.Conclude(name, n.after, n.result, err)
	})
}

// SleepIfDue is for the helper that a host starts once its agent has been idle for sleep_after. It
// waits for nothing, since the host tries again.
func (u *Upkeep) SleepIfDue(ctx context.Context, name string) error {
	// A send that has woken the agent must get to deliver its text.
	instant, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	unlock, err := u.Locks.Send(instant, name)
	if err != nil {
		return err
	}
	defer unlock()
	n := u.napFor(false)
	n.idleFor = u.Config.Agent(name).SleepAfter
	if n.idleFor == 0 {
		return errors.New("sleep_after is off")
	}
	n.passage.Evidence, n.passage.MayAsk, n.passage.LockBy = "sleep_after, "+duration.Text(n.idleFor), false, u.Clock.Now()
	return u.gate.Pass(ctx, name, n.passage)
}

// nap puts one agent to sleep.
type nap struct {
	*Upkeep
	passage gate.Passage
	// newHost gives a program in a shell pane a host, which starts asleep with that program's environment.
	newHost *launch.Replacement
	// idleFor is how long the agent must have been left alone.
	idleFor time.Duration

	after  *fleet.Agent
	result string
}

func (u *Upkeep) napFor(force bool) *nap {
	n := &nap{Upkeep: u, newHost: u.launcher.Replacement(state.Relaunch{Force: force}, launch.Order{})}
	n.newHost.Asleep, n.newHost.Quiet = true, true
	n.passage = gate.Passage{
		Verb: "Sleep", Evidence: "`ca sleep`", Act: policy.Sleep, Op: host.Sleep, Force: force, MayAsk: true,
		More: u.KeptAwake, Check: n.checkCanWake, Prepare: n.prepare, Finish: n.finish,
	}
	return n
}

func needsHost(a *fleet.Agent) bool { return a.Live != nil && !a.Hosted() }

// checkCanWake refuses to end a program that could not be started again.
func (n *nap) checkCanWake(ctx context.Context, a *fleet.Agent) error {
	switch {
	case a.Live == nil:
		return nil
	case core.IsCalledFrom(a):
		return api.Errorf(api.ExitUsage, "%s cannot put itself to sleep; set sleep_after for it", a.Name)
	case needsHost(a):
		return n.newHost.Check(ctx, a)
	}
	return n.launcher.CheckWake(a)
}

func (n *nap) prepare(ctx context.Context, a *fleet.Agent) (err error) {
	isUsed := func() bool {
		return min(n.Clock.Since(a.Live.Activity.Last), n.Clock.Since(a.Live.Inner().Started)) < n.idleFor
	}
	switch {
	case n.idleFor > 0 && (a.Live == nil || isUsed()):
		return errors.New("it has been used since")
	case needsHost(a):
		return n.newHost.Passage().Prepare(ctx, a)
	case a.Live != nil:
		_, err = n.RecordBeforeEnd(a)
	}
	return err
}

func (n *nap) finish(ctx context.Context, a *fleet.Agent) (err error) {
	ctx = context.WithoutCancel(ctx)
	n.after, n.result = a, "put to sleep"
	switch {
	case a.Asleep():
		n.result = "already asleep"
	case !a.Running():
		n.result = core.LeftStopped
	case needsHost(a):
		err = n.newHost.Passage().Finish(ctx, a)
		n.after = n.newHost.After
	default:
		n.after, err = n.Look(ctx, a.Name)
		if err == nil && !n.after.Asleep() {
			err = fmt.Errorf("%s did not stay asleep, and is %s; check that %s can be written",
				a.Name, n.after.Describe(), n.State)
		}
	}
	return err
}
