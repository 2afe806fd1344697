package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/supervisor/internal/fleet"
)

// Wait returns the agents that are in the state "idle", "waiting" or "stopped",
// once all are, or with anyOne once one is. Drained and crashed count as stopped.
func (s *Supervisor) Wait(ctx context.Context, agents []string, target string, anyOne bool) ([]Outcome, error) {
	states := map[string][]api.State{
		"idle": {api.Idle}, "waiting": {api.Waiting}, "stopped": {api.Stopped, api.Drained, api.Crashed},
	}[target]
	if states == nil {
		return nil, api.Errorf(api.ExitUsage, "cannot wait for %q; use idle, waiting or stopped", target)
	}
	var behind []string
	for began := time.Now(); ; {
		snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: agents})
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
