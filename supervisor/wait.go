package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/supervisor/internal/fleet"
)

// waitTargets are the states that can be waited for, with those that count as each.
var waitTargets = map[string][]api.State{
	"idle": {api.Idle}, "waiting": {api.Waiting}, "stopped": {api.Stopped, api.Drained, api.Crashed},
}

// Wait returns the agents that are in one of the targets, once all are, or with anyOne
// once one is. The targets are "idle", "waiting" and "stopped", with commas between.
func (s *Supervisor) Wait(ctx context.Context, agents []string, targets string, anyOne bool) ([]Outcome, error) {
	targetOf := map[api.State]string{}
	for target := range strings.SplitSeq(targets, ",") {
		if target = strings.ToLower(strings.TrimSpace(target)); waitTargets[target] == nil {
			return nil, api.Errorf(api.ExitUsage, "cannot wait for %.40q; use idle, waiting or stopped", target)
		}
		for _, state := range waitTargets[target] {
			targetOf[state] = target
		}
	}
	var behind []string
	var advice string
	for began := time.Now(); ; {
		snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: agents})
		if err == nil {
			reached := []Outcome{}
			behind, advice = nil, ""
			for i := range snap.Agents {
				switch a := &snap.Agents[i]; {
				case targetOf[a.State] != "":
					reached = append(reached, outcome(a, targetOf[a.State]))
				case a.Record.Away != nil && a.Record.Away.Arrived && !a.Running():
					return nil, a.CheckHere()
				case runsUnder(a, snap.Table) && (!anyOne || len(snap.Agents) == 1):
					return nil, errWaitsOnItself(a.Name)
				default:
					behind = append(behind, fmt.Sprintf("%s is %s", a.Name, a.Describe()))
					advice = cmp.Or(advice, adviceAfterTimeout(a))
				}
			}
			if len(behind) == 0 || anyOne && len(reached) > 0 {
				s.awaitRequests(ctx, reached)
				return reached, nil
			}
			err = sleep(ctx, min(100*time.Millisecond+time.Since(began)/50, 500*time.Millisecond))
		}
		if err != nil {
			return nil, timedOut(err, "%s; %s", strings.Join(behind, ", "), cmp.Or(advice, tryLonger))
		}
	}
}

// awaitRequests gives those that are waiting a moment to show and record what they ask, since a
// script goes on to read that.
func (s *Supervisor) awaitRequests(ctx context.Context, reached []Outcome) {
	for _, o := range reached {
		if api.State(o.State) == api.Waiting {
			_, _ = s.lookAtRequest(ctx, o.Name)
		}
	}
}

const tryLonger = "try a longer --timeout"

// adviceAfterTimeout is for an agent that time alone will not change, and is "" for any other.
func adviceAfterTimeout(a *fleet.Agent) string {
	switch {
	case a.State == api.Waiting:
		return fmt.Sprintf("see `ca answer %s`", a.Name)
	case a.State == api.Drained:
		return fmt.Sprintf("bring it back with `ca resume %s`", a.Name)
	case slices.Contains(waitTargets["stopped"], a.State):
		return fmt.Sprintf("start it with `ca up %s`", a.Name)
	}
	return ""
}

func errWaitsOnItself(name string) error {
	return api.Errorf(api.ExitUsage, "%s would wait on itself, since it is busy for as long as this command runs; leave it out", name)
}
