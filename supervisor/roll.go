package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/terminate"
)

// A new version that comes up can still die at once, so the roll watches each agent for
// a moment before it risks the next. The first, which tries the version, gets longer.
const firstTrial, laterTrial = 4 * time.Second, time.Second

// RestartInTurn restarts running agents one at a time, and halts at the first that
// fails, so that a bad version costs one agent. It starts no stopped agent, and one that
// is asleep only gets a new host. After an interruption it returns where each stands.
func (s *Supervisor) RestartInTurn(ctx context.Context, agents []string, how Roll) ([]Outcome, error) {
	r := &roll{Supervisor: s, Roll: how, busySince: map[string]time.Time{}, versions: s.newVersionCheck(0), crashes: s.fleet.Journal.Reader()}
	defer r.crashes.Close()
	if err := r.choose(ctx, agents); err != nil {
		return nil, err
	}
	var err error
	for err == nil && len(r.pending()) > 0 {
		err = r.step(ctx)
	}
	for _, name := range r.pending() {
		o := r.outcomes[r.index(name)]
		o.Result, o.Detail = api.RollNotTried, ""
		r.set(o)
	}
	if untried := r.with(api.RollNotTried); errors.Is(err, errHalted) {
		if err = nil; len(untried) > 0 {
			err = fmt.Errorf("the roll has halted, and left as they were: %s; put back the version that worked, or mend the failure, and run it again", strings.Join(untried, ", "))
		}
	}
	return r.outcomes, err
}

// errHalted means that an agent's outcome is a failure that ends the roll.
var errHalted = errors.New("halted")

type roll struct {
	*Supervisor
	Roll
	outcomes []Outcome
	versions versionCheck
	// busySince is when the wait for each agent began.
	busySince map[string]time.Time
	// proven are the executables that have passed a trial.
	proven []string
	// tried are the agents whose new program has come up, and crashes tells of them since.
	tried   []string
	crashes *journal.Reader
}

func (r *roll) choose(ctx context.Context, agents []string) error {
	snap, err := r.fleet.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...)})
	if err != nil || snap.TmuxErr != nil {
		return cmp.Or(err, snap.TmuxErr)
	}
	if err := checkSharedFlags(snap.Agents, r.Flags); err != nil {
		return api.WithCode(api.ExitUsage, err)
	}
	r.outcomes = []Outcome{}
	for i := range snap.Agents {
		a, result := &snap.Agents[i], api.RollQueued
		switch {
		case a.State == api.Unknown && !a.Running():
			// The gate says why.
		case !a.Running():
			result = leftStopped
		case runsUnder(a, snap.Table):
			return api.Errorf(api.ExitUsage, "%s cannot wait for its own restart; leave it out, and run `ca restart %[1]s` afterwards", a.Name)
		case r.Outdated && a.State != api.Crashed:
			versions := r.versions.of(ctx, a)
			if a.Live != nil && versions.Installed == "" {
				return fmt.Errorf("nothing was restarted: the %s that %s would start does not tell its version, so it may be broken; run it with --version, or see `ca doctor`", a.Home.Name(), a.Name)
			}
			// One that does not say what it runs may be any age.
			if !versions.IsOutdated() && (a.Live == nil || versions.Running != "") {
				result = "up to date"
			}
		}
		r.outcomes = append(r.outcomes, outcome(a, result))
	}
	return ctx.Err()
}

// checkSharedFlags checks flags that several agents are to get.
func checkSharedFlags(agents []fleet.Agent, flags []string) error {
	for i := range agents {
		a, first := &agents[i], &agents[0]
		if err := a.Home.CheckFlags(flags); err != nil {
			return err
		}
		if len(flags) > 0 && a.Home.Kind() != first.Home.Kind() {
			return fmt.Errorf("%s runs %s and %s runs %s, whose flags differ; name the agents of one program", first.Name, first.Home.Name(), a.Name, a.Home.Name())
		}
	}
	return nil
}

// step restarts the first agent whose turn it is, or waits a moment if there is none.
func (r *roll) step(ctx context.Context) error {
	next, err := r.nextDue(ctx)
	if err = cmp.Or(err, ctx.Err(), r.checkTried()); err != nil {
		return err
	}
	if next == "" {
		return sleep(ctx, 300*time.Millisecond)
	}
	before, patient := r.outcomes[r.index(next)], r.waitsFor(next)
	before.Result, before.Detail = api.RollRestarting, ""
	r.set(before)
	o := r.restart(ctx, next, r.Force && !patient)
	switch isBusy := api.CodeOf(o.Err) == api.ExitBusy; {
	case isBusy && patient:
		before.Result = api.RollQueued
		r.noteBusy(before)
		return sleep(ctx, 300*time.Millisecond)
	case o.Err != nil && !isBusy:
		r.set(o)
		return errHalted
	}
	r.set(o)
	return r.checkTried()
}

// waitsFor reports whether an agent that is busy still has time.
func (r *roll) waitsFor(name string) bool {
	since, wasBusy := r.busySince[name]
	return r.WhenIdle && (r.Timeout == 0 || !wasBusy || time.Since(since) < r.Timeout)
}

func (r *roll) noteBusy(o Outcome) {
	r.busySince[o.Name] = cmp.Or(r.busySince[o.Name], time.Now())
	r.set(o)
}

// nextDue returns an agent that is free or is no longer waited for, or "". One that an
// earlier roll left crashed goes first, so that running it again harms no other. One that
// is awake is next, since its restart tries the version for those that sleep.
func (r *roll) nextDue(ctx context.Context) (string, error) {
	snap, err := r.fleet.Observe(ctx, fleet.Scope{Names: r.pending(), WithScreens: true})
	if err != nil {
		return "", err
	}
	var crashed, awake, asleep string
	for i := range snap.Agents {
		a := &snap.Agents[i]
		o := outcome(a, api.RollQueued)
		switch blockers := a.Against(policy.Drain); {
		case len(blockers) > 0 && r.waitsFor(a.Name):
			o.Result, o.Detail = api.RollWaiting, blockers.String()
			r.noteBusy(o)
			continue
		case a.State == api.Crashed:
			crashed = cmp.Or(crashed, a.Name)
		case a.Asleep():
			asleep = cmp.Or(asleep, a.Name)
		default:
			awake = cmp.Or(awake, a.Name)
		}
		r.set(o)
	}
	return cmp.Or(crashed, awake, asleep), nil
}

var errStopped = errors.New("it has been stopped")

func (r *roll) restart(ctx context.Context, name string, force bool) Outcome {
	replace := r.replacementFor(state.Request{Flags: r.Flags, Force: force}, Launch{})
	var before *fleet.Agent
	replace.quiet, replace.keepsHost = true, true
	replace.guard = func(a *fleet.Agent) error {
		if before = a; !a.Running() {
			return errStopped
		}
		replace.asleep = a.Asleep() && !r.needsTrial(ctx, a)
		return nil
	}
	p := replace.passage(ctx)
	if p.mayAsk = false; r.WhenIdle {
		p.act = policy.Drain
	}
	err := r.passGate(ctx, name, p)
	if errors.Is(err, errStopped) {
		return outcome(before, leftStopped)
	}
	if err != nil || replace.asleep {
		return report(name)(replace.after, restarted, err)
	}
	if err := r.try(replace.after, replace.plan); err != nil {
		return failure(name, err)
	}
	if r.proven = append(r.proven, replace.plan.record.Bin); before.Asleep() && before.Run.Slept {
		// If it is in use by now, it stays awake.
		n := r.napFor(false)
		p := n.passage(ctx)
		if p.mayAsk = false; r.passGate(ctx, name, p) == nil {
			return outcome(n.after, restarted)
		}
	}
	return outcome(replace.after, restarted)
}

// needsTrial reports whether a sleeper would get something that has not been seen to work.
func (r *roll) needsTrial(ctx context.Context, a *fleet.Agent) bool {
	return r.Flags != nil || a.State == api.Crashed || !slices.Contains(r.proven, r.versions.installedFor(ctx, a).bin)
}

// try fails if a program that has come up is of no use, or soon crashes.
func (r *roll) try(a *fleet.Agent, p plan) error {
	if err := verify(a, p); err != nil {
		return err
	}
	if a.State == api.Unknown || a.Reason == string(api.DialogInUse) {
		return fmt.Errorf("%s started, but is %s; look with `ca %[1]s`", a.Name, a.Describe())
	}
	trial := laterTrial
	if len(r.tried) == 0 {
		trial = firstTrial
	}
	// What the journal has so far is of the old program.
	_ = r.checkTried()
	r.tried = append(r.tried, a.Name)
	if len(proc.Wait([]proc.ID{a.Live.Inner().ID}, trial)) == 0 {
		// Someone may have ended it on purpose. Its host journals a crash within moments.
		time.Sleep(3 * terminate.ServerGrace)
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
			r.set(failure(e.Agent, fmt.Errorf("%s came up, and then crashed; see `ca events %[1]s`", e.Agent)))
		}
	})
	for _, name := range r.tried {
		if r.outcomes[r.index(name)].Err != nil {
			return errHalted
		}
	}
	return nil
}

func (r *roll) index(name string) int {
	return slices.IndexFunc(r.outcomes, func(o Outcome) bool { return o.Name == name })
}

func (r *roll) set(o Outcome) {
	old := &r.outcomes[r.index(o.Name)]
	changed := old.Result != o.Result || old.Detail != o.Detail
	if *old = o; changed && r.Progress != nil {
		r.Progress(slices.Clone(r.outcomes))
	}
}

func (r *roll) pending() []string { return r.with(api.RollQueued, api.RollWaiting) }

func (r *roll) with(results ...string) (agents []string) {
	for _, o := range r.outcomes {
		if slices.Contains(results, o.Result) {
			agents = append(agents, o.Name)
		}
	}
	return agents
}
