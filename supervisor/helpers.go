package supervisor

import (
	"context"
	"os"

	"ca/configs"
	"ca/internal/api"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/upkeep"
)

// RunHelper is for the hidden modes in which ca runs itself: as a host, a hook, a follower, or the
// helper of a scheduled restart or of sleep. It reports whether the arguments named one.
func RunHelper(args []string) (bool, error) {
	ctx := context.Background()
	switch {
	case len(args) == 3 && args[0] == fleet.HostMode:
		return true, host.Run(args[2])
	case len(args) == 1 && args[0] == hooks.Mode:
		return true, unattended(func(s *Supervisor) error { hooks.Run(s.Config, hooks.Timeout); return nil })
	case len(args) == 3 && args[0] == fleet.FollowMode:
		return true, unattended(func(s *Supervisor) error { return s.Follow(ctx, args[1], args[2]) })
	case len(args) == 3 && args[0] == upkeep.ScheduledMode:
		return true, unattended(func(s *Supervisor) error { s.RunScheduled(ctx, args[1], args[2]); return nil })
	case len(args) == 2 && args[0] == fleet.SleepMode:
		return true, unattended(func(s *Supervisor) error {
			err := s.SleepIfDue(ctx, args[1])
			s.Debug.Note(args[1], "sleep", "due; the error is %v", err)
			return err
		})
	}
	return false, nil
}

// unattended acts with nobody to tell or ask.
func unattended(act func(*Supervisor) error) error {
	cfg, err := configs.Load(os.Environ())
	if err != nil {
		return err
	}
	s, err := New(cfg, api.User{})
	if err != nil {
		return err
	}
	return act(s)
}
