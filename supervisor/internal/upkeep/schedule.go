package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// A command that an agent's own tool runs cannot replace that agent: its turn is
// in the way, and ending the agent ends the command. So it leaves the work to a
// detached helper, which goes through the gate like any other caller.

// ScheduledMode is the hidden first argument that makes ca that helper.
const ScheduledMode = "__scheduled"

func (u *Upkeep) schedule(ctx context.Context, a *fleet.Agent, request state.Relaunch) api.Outcome {
	// What is wrong already is better told now, while someone is there to read it.
	r := u.launcher.Replacement(request, launch.Order{})
	if err := r.Check(ctx, a); err != nil {
		return api.Failure(a.Name, err)
	}
	config := r.Plan.Config
	env := environ.List(configs.Relocated(fleet.Unmarked(u.Env()), config.Locators()))
	if config.IsNamed() {
		env = configs.Naming(env, config.Path)
	}
	pid, err := fleet.StartHelper(u.Self, env, ScheduledMode, a.Name, strconv.Itoa(os.Getpid()))
	if err == nil {
		helper, _ := proc.Lookup(pid)
		scheduled := state.Scheduled{Relaunch: request, Live: a.Live.Inner().ID, Session: a.Session(), Helper: helper.ID}
		err = u.State.Schedule(a.Name, scheduled)
	}
	if err != nil {
		return api.Failure(a.Name, fmt.Errorf("cannot schedule it: %w", err))
	}
	o := core.Outcome(a, api.Scheduled)
	o.Detail = core.DescribeScheduled(request)
	u.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Scheduled, Session: a.Session(), Evidence: o.Detail})
	return o
}

// errSuperseded means that a later request has taken the place of a helper's.
var errSuperseded = errors.New("it has been superseded")

// RunScheduled is the helper. asker is the pid of the command that started it.
func (u *Upkeep) RunScheduled(ctx context.Context, name, asker string) {
	// Until the command has gone, this is a descendant of a tool's shell.
	u.Clock.Soon(timing.Process, func() bool { return strconv.Itoa(os.Getppid()) != asker })
	request, isScheduled := u.State.Scheduled(name)
	if !isScheduled || request.Helper.PID != os.Getpid() {
		return
	}
	if err := u.carryOut(ctx, name, request); err != nil && !errors.Is(err, errSuperseded) {
		evidence := fmt.Sprintf("`%s` was given up: %v", request.Command(), err)
		u.Note(journal.Scheduled, name, request.Session, evidence)
	}
}

// heldLimit is how long a request outlasts the agent's work. A dev server could otherwise put it off
// for days, until nobody expects it.
const heldLimit = 10 * time.Minute

func (u *Upkeep) carryOut(ctx context.Context, name string, request state.Scheduled) error {
	checkCurrent := func(a *fleet.Agent) error {
		if latest, _ := u.State.Scheduled(name); latest.Helper != request.Helper {
			return errSuperseded
		}
		if a.ObserveErr != nil && request.Live.Alive() {
			return nil
		}
		return core.CheckCurrent(a, request)
	}
	// heldSince is when something other than the agent's work was first in the way.
	var heldSince time.Time
	watch := gate.Watch{Agents: []string{name}, Waiting: func(a *fleet.Agent, blockers api.Blockers) error {
		if !slices.ContainsFunc(blockers, isWork) {
			heldSince = cmp.Or(heldSince, u.Clock.Now())
			if u.Clock.Since(heldSince) > heldLimit {
				return fmt.Errorf("%s after its turn, %s", heldLimit, blockers)
			}
		}
		return checkCurrent(a)
	}}
	return u.Clock.Until(ctx, timing.Helper, func() (bool, error) {
		if !request.Force {
			if _, err := u.gate.WhenFree(ctx, watch); err != nil {
				return false, err
			}
			// This gives on_idle and a `send --wait` time to see the end of the turn.
			_ = u.Clock.Pause(ctx, timing.Helper.Every)
		}
		p := u.launcher.Replacement(request.Relaunch, launch.Order{Guard: checkCurrent}).Passage()
		// Nobody expects it at this moment, so it also waits for someone who is typing.
		p.Act, p.Evidence = policy.Drain, "its own "+p.Evidence
		if err := u.gate.Pass(ctx, name, p); api.CodeOf(err) != api.ExitBusy {
			return true, err
		}
		return false, nil
	})
}

func isWork(b api.Blocker) bool {
	return b.Kind == api.Turn || b.Kind == api.Subagent || b.Kind == api.Dialog
}
