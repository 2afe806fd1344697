package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// Roll restarts running agents one at a time, and halts at the first that
// fails, so that a bad version costs one agent. It starts no stopped agent, and one that
// is asleep only gets a new host. After an interruption it returns where each stands.
func (u *Upkeep) Roll(ctx context.Context, agents []string, how api.Roll) ([]api.Outcome, error) {
	r := &roll{Upkeep: u, how: how, busySince: map[string]time.Time{}}
	r.versions, r.crashes = u.launcher.Executables.NewVersionCheck(0), u.Journal.Reader()
	defer r.crashes.Close()
	if err := r.choose(ctx, agents); err != nil {
		return nil, err
	}
	var err error
	for err == nil && len(r.pending()) > 0 {
		err = r.step(ctx)
	}
	untried := r.pending()
	for _, name := range untried {
		o := r.outcomes[r.index(name)]
		o.Result, o.Detail = api.RollNotTried, ""
		r.set(o)
	}
	switch {
	case !errors.Is(err, errHalted):
		return r.outcomes, err
	case len(untried) == 0:
		return r.outcomes, nil
	}
	return r.outcomes, fmt.Errorf("the roll has halted, and left as they were: %s; "+
		"put back the version that worked, or mend the failure, and run it again", strings.Join(untried, ", "))
}

// errHalted means that an agent's outcome is a failure that ends the roll.
var errHalted = errors.New("halted")

type roll struct {
	*Upkeep
	how      api.Roll
	outcomes []api.Outcome
	versions launch.VersionCheck
	// busySince is when the wait for each agent began.
	busySince map[string]time.Time
	// proven are the executables that have passed a trial.
	proven []string
	// tried are the agents whose new program has come up, and crashes tells of them since.
	tried   []string
	crashes *journal.Reader
}

func (r *roll) choose(ctx context.Context, agents []string) error {
	snap, err := r.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...)})
	if err != nil || snap.TmuxErr != nil {
		return cmp.Or(err, snap.TmuxErr)
	}
	if err := launch.CheckSharedFlags(snap.Agents, r.how.Flags); err != nil {
		return api.WithCode(api.ExitUsage, err)
	}
	r.outcomes = []api.Outcome{}
	for _, a := range snap.Agents {
		result := api.RollQueued
		switch {
		case a.State == api.Unknown && !a.Running():
			// The gate says why.
		case !a.Running():
			result = core.LeftStopped
		case core.RunsUnder(a, snap.Table):
			return api.Errorf(api.ExitUsage, "%s cannot wait for its own restart; leave it out, and run %s afterwards",
				a.Name, advice.CA("restart", a.Name))
		case r.how.Outdated && a.State != api.Crashed:
			versions := r.versions.Of(ctx, a)
			if a.Live != nil && versions.Installed == "" {
				return advice.Errorf("nothing was restarted: the %s that %s would start does not tell its version, so it may be broken; run it with --version, or see %s",
					a.Home.Name, a.Name, advice.CA("doctor"))
			}
			// One that does not say what it runs may be any age.
			if !versions.IsOutdated() && (a.Live == nil || versions.Running != "") {
				result = "up to date"
			}
		}
		r.outcomes = append(r.outcomes, core.Outcome(a, result))
	}
	return ctx.Err()
}

// step restarts one agent, once it is its turn.
func (r *roll) step(ctx context.Context) error {
	next, err := r.nextDue(ctx)
	if err := cmp.Or(err, ctx.Err(), r.checkTried()); err != nil {
		return err
	}
	before, isPatient := r.outcomes[r.index(next)], !r.gate.IsPast(r.deadline(next))
	before.Result, before.Detail = api.RollRestarting, ""
	r.set(before)
	o := r.restart(ctx, next, r.how.Force && !isPatient)
	switch isBusy := api.CodeOf(o.Err) == api.ExitBusy; {
	case isBusy && isPatient:
		before.Result = api.RollQueued
		r.noteBusy(before)
		return r.Clock.Pause(ctx, timing.Free.Every)
	case o.Err != nil && !isBusy:
		r.set(o)
		return errHalted
	}
	r.set(o)
	return r.checkTried()
}

// deadline is as in a gate.Watch. The timeout counts from when the agent was first found busy.
func (r *roll) deadline(name string) time.Time {
	switch since, wasBusy := r.busySince[name]; {
	case !r.how.WhenIdle:
		return r.Clock.Now()
	case wasBusy && r.how.Timeout > 0:
		return since.Add(r.how.Timeout)
	}
	return time.Time{}
}

func (r *roll) noteBusy(o api.Outcome) {
	r.busySince[o.Name] = cmp.Or(r.busySince[o.Name], r.Clock.Now())
	r.set(o)
}

// nextDue waits for an agent that is free or is no longer waited for. One that an earlier roll left
// crashed goes first, so that running it again harms no other. One that is awake is next, since its
// restart tries the version for those that sleep.
func (r *roll) nextDue(ctx context.Context) (string, error) {
	waiting := func(a *fleet.Agent, blockers api.Blockers) error {
		o := core.Outcome(a, api.RollWaiting)
		o.Detail = blockers.String()
		r.noteBusy(o)
		return r.checkTried()
	}
	due, err := r.gate.WhenFree(ctx, gate.Watch{Agents: r.pending(), Deadline: r.deadline, Waiting: waiting})
	var crashed, awake, asleep string
	for _, a := range due {
		r.set(core.Outcome(a, api.RollQueued))
		switch {
		case a.State == api.Crashed:
			crashed = cmp.Or(crashed, a.Name)
		case a.Asleep():
			asleep = cmp.Or(asleep, a.Name)
		default:
			awake = cmp.Or(awake, a.Name)
		}
	}
	return cmp.Or(crashed, awake, asleep), err
}

func (r *roll) restart(ctx context.Context, name string, force bool) api.Outcome {
	var before *fleet.Agent
	var replace *launch.Replacement
	guard := func(a *fleet.Agent) error {
		before = a
		if !a.Running() {
			return core.ErrStopped
		}
		replace.Asleep = a.Asleep() && !r.needsTrial(ctx, a)
		return nil
	}
	replace = r.launcher.Replacement(state.Relaunch{Flags: r.how.Flags, Force: force}, launch.Order{Guard: guard})
	replace.Quiet, replace.KeepsHost = true, true
	p := replace.Passage()
	p.MayAsk = false
	if r.how.WhenIdle {
		p.Act = policy.Drain
	}
	if r.how.WhenIdle && r.how.Timeout > 0 {
		// The time spent at the lock counts as time for which it was busy.
		r.busySince[name] = cmp.Or(r.busySince[name], r.Clock.Now())
		p.LockBy = r.gate.LockBy(r.deadline(name))
	}
	err := r.gate.Pass(ctx, name, p)
	_, isGone := errors.AsType[core.GoneError](err)
	_, isLocked := errors.AsType[state.LockWait](err)
	switch {
	case errors.Is(err, core.ErrStopped):
		return core.Outcome(before, core.LeftStopped)
	case isGone:
		return api.Outcome{Name: name, Result: "gone", State: string(api.Stopped), Detail: err.Error()}
	case isLocked && ctx.Err() == nil && replace.Plan.Session == "":
		return api.Failure(name, api.Errorf(api.ExitBusy, "%s was left running: %v", name, err))
	case err != nil || replace.Asleep:
		return core.Conclude(name, replace.After, core.Restarted, err)
	}
	if err := r.try(replace.After, replace.Plan); err != nil {
		return api.Failure(name, err)
	}
	r.proven = append(r.proven, replace.Plan.Record.Bin)
	if before.Asleep() && before.Run.Slept {
		// If it is in use by now, it stays awake.
		n := r.napFor(false)
		n.passage.MayAsk = false
		if r.gate.Pass(ctx, name, n.passage) == nil {
			return core.Outcome(n.after, core.Restarted)
		}
	}
	return core.Outcome(replace.After, core.Restarted)
}

func (r *roll) index(name string) int {
	return slices.IndexFunc(r.outcomes, func(o api.Outcome) bool { return o.Name == name })
}

func (r *roll) set(o api.Outcome) {
	old := &r.outcomes[r.index(o.Name)]
	changed := old.Result != o.Result || old.Detail != o.Detail
	*old = o
	if changed && r.how.Progress != nil {
		r.how.Progress(slices.Clone(r.outcomes))
	}
}

func (r *roll) pending() (agents []string) {
	for _, o := range r.outcomes {
		if o.Result == api.RollQueued || o.Result == api.RollWaiting {
			agents = append(agents, o.Name)
		}
	}
	return agents
}

// A new version that comes up can still die at once, so the roll watches each agent for
// a moment before it risks the next. The first, which tries the version, gets longer.
const firstTrial, laterTrial = 4 * time.Second, time.Second

// needsTrial reports whether a sleeper would get something that has not been seen to work.
func (r *roll) needsTrial(ctx context.Context, a *fleet.Agent) bool {
	return r.how.Flags != nil || a.State == api.Crashed || !slices.Contains(r.proven, r.versions.BinFor(ctx, a))
}

// try fails if a program that has come up is of no use, or soon crashes.
func (r *roll) try(a *fleet.Agent, p launch.Plan) error {
	if err := verify(a, p); err != nil {
		return err
	}
	if a.State == api.Unknown || a.Reason == string(api.DialogInUse) {
		return advice.Errorf("%s started, but is %s; look with %s", a.Name, a.Describe(), advice.Attach(a.Name))
	}
	trial := laterTrial
	if len(r.tried) == 0 {
		trial = firstTrial
	}
	// What the journal has so far is of the old program.
	_ = r.checkTried()
	r.tried = append(r.tried, a.Name)
	if r.Clock.Soon(timing.Process.For(trial), func() bool { return !a.Live.Inner().Alive() }) {
		// Someone may have ended it on purpose. Its host journals a crash within moments.
		r.Clock.Soon(timing.Brief, func() bool { return r.checkTried() != nil })
	}
	if r.checkTried() != nil {
		return r.outcomes[r.index(a.Name)].Err
	}
	return nil
}

// checkTried halts the roll if an agent has crashed since its restart.
func (r *roll) checkTried() error {
	r.crashes.Next(func(e journal.Entry) {
		if e.Kind == journal.Crash && slices.Contains(r.tried, e.Agent) {
			r.set(api.Failure(e.Agent, advice.Errorf("%s came up, and then crashed; see %s",
				e.Agent, advice.CA("events", e.Agent))))
		}
	})
	for _, name := range r.tried {
		if r.outcomes[r.index(name)].Err != nil {
			return errHalted
		}
	}
	return nil
}
