package supervisor

import (
	"context"
	"os"
	"slices"
	"time"

	"ca/configs"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

// RunHelper is for the hidden modes in which ca runs itself: as a host, a hook or
// a follower. It reports whether the arguments named one.
func RunHelper(args []string) (bool, error) {
	switch {
	case len(args) == 3 && args[0] == fleet.HostMode:
		return true, Host(args[2])
	case len(args) == 1 && args[0] == hooks.Mode:
		cfg, err := configs.Load(os.Environ())
		if err == nil {
			hooks.Run(cfg, hooks.Timeout)
		}
		return true, err
	case len(args) == 3 && args[0] == fleet.FollowMode:
		return true, follow(args[1], args[2])
	}
	return false, nil
}

// Host runs as the process of an agent's pane. Only a launch can start one.
func Host(pipe string) error { return host.Run(pipe) }

const (
	// followEvery is how often a follower looks at a program that is still alive.
	// Between two looks, the program's log tells what it has switched to.
	followEvery = time.Minute
	// followPatience is how long a follower waits for a program to appear.
	followPatience = 2 * time.Minute
)

// follow keeps adopting whatever a script runs in an agent's pane, once the host
// has lost it. It ends with the pane, or when the agent has a host again.
func follow(name, pane string) error {
	cfg, err := configs.Load(os.Environ())
	if err != nil {
		return err
	}
	s, err := New(cfg, User{})
	if err != nil {
		return err
	}
	ctx := context.Background()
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
