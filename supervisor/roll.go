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
)

// A new version that comes up can still die at once, so the roll watches each agent for
// a moment before it risks the next. The first, which tries the version, gets longer.
const firstTrial, laterTrial = 4 * time.Second, time.Second

// RestartInTurn restarts running agents one at a time, and halts at the first that
// fails, so that a bad version costs one agent. It starts no stopped agent, and one that
// is asleep only gets a new host. After an interruption it returns where each stands.
func (s *Supervisor) RestartInTurn(ctx context.Context, agents []string, how Roll) ([]Outcome, error) {
	if err := s.fleet.Home.CheckFlags(how.Flags); err != nil {
		return nil, api.WithCode(api.ExitUsage, err)
	}
	r := &roll{Supervisor: s, Roll: how, began: time.Now(), crashes: s.fleet.Journal.Reader()}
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
			err = fmt.Errorf("the roll has halted, and left as they were: %s; see to the failure, and run it again", strings.Join(untried, ", "))
		}
	}
	return r.outcomes, err
}

// errHalted means that an agent's outcome is a failure that ends the roll.
var errHalted = errors.New("halted")

type roll struct {
	*Supervisor
	Roll
	began    time.Time
	outcomes []Outcome
	// tried are the agents whose new program has come up, and crashes tells of them since.
	tried   []string
	crashes *journal.Reader
}

func (r *roll) choose(ctx context.Context, agents []string) error {
	snap, err := r.fleet.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...)})
	if err != nil || snap.TmuxErr != nil {
		return cmp.Or(err, snap.TmuxErr)
	}
	r.outcomes = []Outcome{}
	check := r.newVersionCheck(0)
	for i := range snap.Agents {
		a, result := &snap.Agents[i], api.RollQueued
		switch {
		case a.State == api.Unknown && !a.Running():
			// The gate says why.
		case !a.Running():
			result = leftStopped
		case runsUnder(a, snap.Table):
			return api.Errorf(api.ExitUsage, "%s cannot wait for its own restart; leave it out, and run `ca restart %[1]s` afterwards", a.Name)
		case r.Outdated:
			versions := check.of(ctx, a)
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

// step restarts the first agent that is free, or waits a moment if none is.
func (r *roll) step(ctx context.Context) error {
	patient := r.WhenIdle && (r.Timeout == 0 || time.Since(r.began) < r.Timeout)
	next := r.pending()[0]
	if patient {
		var err error
		if next, err = r.firstFree(ctx); err != nil || next == "" {
			return cmp.Or(err, r.checkTried(), sleep(ctx, 300*time.Millisecond))
		}
	}
	if err := cmp.Or(ctx.Err(), r.checkTried()); err != nil {
		return err
	}
	before := r.outcomes[r.index(next)]
	before.Result, before.Detail = api.RollRestarting, ""
	r.set(before)
	o := r.restart(ctx, next, r.Force && !patient)
	switch isBusy := api.CodeOf(o.Err) == api.ExitBusy; {
	case isBusy && patient:
		before.Result = api.RollQueued
		r.set(before)
		return sleep(ctx, 300*time.Millisecond)
	case o.Err != nil && !isBusy:
		r.set(o)
		return errHalted
	}
	r.set(o)
	return r.checkTried()
}

func (r *roll) firstFree(ctx context.Context) (free string, _ error) {
	snap, err := r.fleet.Observe(ctx, fleet.Scope{Names: r.pending(), WithScreens: true})
	if err != nil {
		return "", err
	}
	for i := range snap.Agents {
		a := &snap.Agents[i]
		o := outcome(a, api.RollQueued)
		if blockers := a.Against(policy.Drain); len(blockers) > 0 {
			o.Result, o.Detail = api.RollWaiting, blockers.String()
		} else {
			free = cmp.Or(free, a.Name)
		}
		r.set(o)
	}
	return free, nil
}

var errStopped = errors.New("it has been stopped")

func (r *roll) restart(ctx context.Context, name string, force bool) Outcome {
	replace := r.replacementFor(state.Request{Flags: r.Flags, Force: force}, Launch{})
	replace.quiet = true
	p := replace.passage(ctx)
	p.mayAsk = false
	if r.WhenIdle {
		// Nobody expects it at this moment, so it also waits for someone who is typing.
		p.act = policy.Drain
	}
	var stopped *fleet.Agent
	ifRunning := func(step func(*fleet.Agent) error) func(*fleet.Agent) error {
		return func(a *fleet.Agent) error {
			if !a.Running() {
				stopped = a
				return errStopped
			}
			// New flags count only once they have come up.
			replace.asleep = a.Asleep() && r.Flags == nil
			return step(a)
		}
	}
	p.check, p.prepare = ifRunning(p.check), ifRunning(p.prepare)
	err := r.passGate(ctx, name, p)
	if stopped != nil {
		return outcome(stopped, leftStopped)
	}
	if err == nil && replace.after.Live != nil {
		err = r.try(replace.after, replace.plan)
	}
	return report(name)(replace.after, restarted, err)
}

// try fails unless a program that has come up is of use, and stays.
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
		return errCrashed(a.Name)
	}
	return nil
}

// checkTried halts the roll if an agent has crashed since its restart.
func (r *roll) checkTried() error {
	r.crashes.Next(func(e journal.Entry) {
		if e.Kind == journal.Crash && slices.Contains(r.tried, e.Agent) {
			r.set(failure(e.Agent, errCrashed(e.Agent)))
		}
	})
	for _, name := range r.tried {
		if r.outcomes[r.index(name)].Err != nil {
			return errHalted
		}
	}
	return nil
}

func errCrashed(name string) error {
	return fmt.Errorf("%s came up, and then ended; see `ca events %[1]s`", name)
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
