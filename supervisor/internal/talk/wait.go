package talk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
)

// waitTargets are the states that can be waited for, with those that count as each.
var waitTargets = map[string][]api.State{
	"idle": {api.Idle}, "waiting": {api.Waiting}, "stopped": {api.Stopped, api.Drained, api.Crashed},
}

// Wait returns the agents that are in one of the targets, once all are, or with AnyOne once one is.
func (t *Talk) Wait(ctx context.Context, agents []string, how api.Awaiting) ([]api.Outcome, error) {
	targetOf := map[api.State]string{}
	for target := range strings.SplitSeq(how.Targets, ",") {
		target = strings.ToLower(strings.TrimSpace(target))
		if waitTargets[target] == nil {
			return nil, api.Errorf(api.ExitUsage, "cannot wait for %.40q; use idle, waiting or stopped", target)
		}
		for _, state := range waitTargets[target] {
			targetOf[state] = target
		}
	}
	var reached []api.Outcome
	var behind []string
	var remedy error
	err := t.Clock.Until(ctx, timing.State, func() (bool, error) {
		snap, err := t.Observe(ctx, fleet.Scope{Names: agents})
		if err != nil {
			return false, err
		}
		reached, behind, remedy = []api.Outcome{}, nil, nil
		left := len(snap.Agents)
		for _, a := range snap.Agents {
			switch goneErr := t.CheckStillThere(a); {
			case goneErr != nil && how.AnyOne && left > 1:
				left--
			case goneErr != nil:
				return false, goneErr
			case targetOf[a.State] != "":
				reached = append(reached, core.Outcome(a, targetOf[a.State]))
			case a.HasMoved():
				return false, core.CheckHere(a)
			case core.RunsUnder(a, snap.Table) && (!how.AnyOne || len(snap.Agents) == 1):
				return false, errWaitsOnItself(a.Name)
			default:
				behind = append(behind, fmt.Sprintf("%s is %s", a.Name, a.Describe()))
				remedy = cmp.Or(remedy, t.remedyFor(a))
			}
		}
		return len(behind) == 0 || how.AnyOne && len(reached) > 0, nil
	})
	if err != nil {
		return nil, core.TimedOut(err, "%s; %w", strings.Join(behind, ", "), cmp.Or(remedy, errTryLonger))
	}
	t.awaitRequests(ctx, reached)
	return reached, nil
}

// awaitRequests gives those that are waiting a moment to show and record what they ask, since a
// script goes on to read that.
func (t *Talk) awaitRequests(ctx context.Context, reached []api.Outcome) {
	for _, o := range reached {
		if api.State(o.State) == api.Waiting {
			_, _ = t.lookAtRequest(ctx, o.Name)
		}
	}
}

var errTryLonger = errors.New("try a longer --timeout")

// remedyFor ends the error of a timeout, for an agent that time alone will not change. It is nil for any other.
func (t *Talk) remedyFor(a *fleet.Agent) error {
	switch {
	case a.State == api.Waiting:
		return advice.Errorf("see %s", advice.CA("answer", a.Name))
	case a.State == api.Unknown:
		return advice.Errorf("see %s", advice.CA("status", a.Name))
	case slices.Contains(waitTargets["stopped"], a.State):
		return cmp.Or(t.CheckFree(a), advice.Errorf("start it with %s", advice.CA("up", a.Name)))
	}
	return nil
}

func errWaitsOnItself(name string) error {
	return api.Errorf(api.ExitUsage, "%s would wait on itself, since it is busy for as long as this command runs; leave it out", name)
}
