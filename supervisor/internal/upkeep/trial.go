package upkeep

import (
	"context"
	"slices"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/journal"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/timing"
)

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
		return advice.Errorf("%s started, but is %s; look with %s", a.Name, a.Describe(), advice.CA(a.Name))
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
