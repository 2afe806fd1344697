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

// The first arguments with which the supervisor runs ca as a helper. cmd/ca/modes.go leads each to
// its function here, which takes the remaining arguments.
const (
	HostMode      = fleet.HostMode
	HookMode      = hooks.Mode
	FollowMode    = fleet.FollowMode
	ScheduledMode = upkeep.ScheduledMode
	SleepMode     = fleet.SleepMode
)

// RunHost runs as the process of an agent's pane.
func RunHost(_ context.Context, args []string) error { return host.Run(args[1]) }

// RunHook runs the user's commands for the event in the environment.
func RunHook(context.Context, []string) error {
	return unattended(func(s *Supervisor) error { hooks.Run(s.core.Config, hooks.Timeout); return nil })
}

// RunFollower adopts what runs in a pane that was taken from its host.
func RunFollower(ctx context.Context, args []string) error {
	return unattended(func(s *Supervisor) error { return s.upkeep.Follow(ctx, args[0], args[1]) })
}

// RunScheduled carries out a restart or a renewal that an agent has asked for itself.
func RunScheduled(ctx context.Context, args []string) error {
	return unattended(func(s *Supervisor) error { s.upkeep.RunScheduled(ctx, args[0], args[1]); return nil })
}

// RunSleep puts an agent to sleep, if that is still due.
func RunSleep(ctx context.Context, args []string) error {
	return unattended(func(s *Supervisor) error {
		err := s.upkeep.SleepIfDue(ctx, args[0])
		s.core.Debug.Note(args[0], "sleep", "due; the error is %v", err)
		return err
	})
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
