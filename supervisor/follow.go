package supervisor

import (
	"context"
	"slices"
	"time"

	"ca/internal/proc"
	"ca/tmux"
)

const (
	// followEvery is how often a follower looks at a program that is still alive.
	// Between two looks, the program's log tells what it has switched to.
	followEvery = time.Minute
	// followPatience is how long a follower waits for a program to appear.
	followPatience = 2 * time.Minute
)

// follow keeps adopting whatever a script runs in an agent's pane, once the host
// has lost it. It ends with the pane, or when the agent has a host again.
func (s *Supervisor) follow(ctx context.Context, name, pane string) error {
	for lastSeen := time.Now(); time.Since(lastSeen) < followPatience; {
		a, err := s.fleet.Look(ctx, name, false)
		if err != nil {
			return err
		}
		hasPane := slices.ContainsFunc(a.Panes, func(p tmux.Pane) bool { return p.ID == pane })
		if a.ObserveErr == nil && (a.Hosted() || !hasPane || !a.Wanted()) {
			return nil
		}
		if a.Live == nil || !a.Live.Shown.Settled() || !a.Live.Opened {
			time.Sleep(min(250*time.Millisecond+time.Since(lastSeen)/10, 2*time.Second))
			continue
		}
		s.fleet.Debug.Error(name, "adopting", s.withAgent(ctx, name, s.adoptIfSettled))
		for until := time.Now().Add(followEvery); time.Now().Before(until) && len(proc.Wait(a.Live.IDs(), 0)) == len(a.Live.Members); {
			time.Sleep(500 * time.Millisecond)
		}
		lastSeen = time.Now()
	}
	return nil
}
