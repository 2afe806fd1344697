package supervisor

import (
	"context"
	"os"
	"slices"
	"strings"

	"ca/configs"
	"ca/internal/environ"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/supervisor/internal/host"
)

// RunHelper is for the hidden modes in which ca runs itself: as a host, a hook, a
// follower, or the helper of a scheduled restart or of sleep. It reports whether the
// arguments named one.
func RunHelper(args []string) (bool, error) {
	ctx := context.Background()
	switch {
	case len(args) == 3 && args[0] == fleet.HostMode:
		return true, Host(args[2])
	case len(args) == 1 && args[0] == hooks.Mode:
		cfg, err := configs.Load(completeEvent(os.Environ()))
		if err == nil {
			hooks.Run(cfg, hooks.Timeout)
		}
		return true, err
	case len(args) == 3 && args[0] == fleet.FollowMode:
		return true, unattended(func(s *Supervisor) error { return s.follow(ctx, args[1], args[2]) })
	case len(args) == 3 && args[0] == scheduledMode:
		return true, unattended(func(s *Supervisor) error { s.runScheduled(ctx, args[1], args[2]); return nil })
	case len(args) == 2 && args[0] == fleet.SleepMode:
		return true, unattended(func(s *Supervisor) error {
			err := s.sleepIfDue(ctx, args[1])
			s.fleet.Debug.Note(args[1], "sleep", "due; the error is %v", err)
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
	s, err := New(cfg, User{})
	if err != nil {
		return err
	}
	return act(s)
}

// Host runs as the process of an agent's pane. Only a launch can start one.
func Host(pipe string) error { return host.Run(pipe) }

// completeEvent adds to a hook's environment what a host of the first release does
// not tell: how the turn ended, or what is asked.
func completeEvent(env environ.List) environ.List {
	if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "CA_TEXT=") }) {
		return env
	}
	cfg, err := configs.Load(env)
	event := hooks.EventIn(env)
	if err != nil || len(cfg.Hooks(event.Agent, string(event.Name))) == 0 {
		return env
	}
	s, err := New(cfg, User{})
	if err != nil {
		return env
	}
	switch event.Name {
	case hooks.OnIdle:
		turn := s.fleet.Load(event.Agent).Home.Sessions().LastTurn(event.Session, false)
		event.DescribeEnd(turn.Outcome, turn)
	case hooks.OnWaiting:
		if request, _ := s.Request(context.Background(), event.Agent); request != nil && request.Answerable {
			event.Request, event.Text = request.ID, request.Text
		}
	}
	return event.In(env)
}
