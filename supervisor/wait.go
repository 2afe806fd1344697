package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/fault"
	"ca/internal/fleet"
)

// Wait returns the agents that are in the state "idle", "waiting" or "stopped",
// once all are, or with anyOne once one is. Drained and crashed count as stopped.
func (s *Supervisor) Wait(ctx context.Context, agents []string, target string, anyOne bool) ([]Outcome, error) {
	states := map[string][]fleet.State{
		"idle": {fleet.Idle}, "waiting": {fleet.Waiting}, "stopped": {fleet.Stopped, fleet.Drained, fleet.Crashed},
	}[target]
	if states == nil {
		return nil, fault.New(fault.Usage, "cannot wait for %q; use idle, waiting or stopped", target)
	}
	var behind []string
	for began := time.Now(); ; {
		// A careful look reads the screen, which is ahead of the event log.
		snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: agents, Careful: target == "idle"})
		if err == nil {
			var reached []Outcome
			behind = nil
			for i := range snap.Agents {
				if a := &snap.Agents[i]; slices.Contains(states, a.State) {
					reached = append(reached, outcome(a, target))
				} else {
					behind = append(behind, fmt.Sprintf("%s is %s", a.Name, a.Describe()))
				}
			}
			if len(behind) == 0 || anyOne && len(reached) > 0 {
				return reached, nil
			}
			err = sleep(ctx, min(100*time.Millisecond+time.Since(began)/50, 500*time.Millisecond))
		}
		if err != nil {
			return nil, timedOut(err, "%s; try a longer --timeout", strings.Join(behind, ", "))
		}
	}
}
