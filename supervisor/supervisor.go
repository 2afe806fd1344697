// Package supervisor is the verbs on one machine's agents: it lists, launches,
// stops, doctors, drains and talks to them. Every change is made under the
// agent's lock, after looking at the agent again.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/names"
	"ca/internal/poll"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/terminate"
)

// Supervisor acts on one fleet.
type Supervisor struct {
	fleet *fleet.Fleet
	locks state.Locks
	user  User
	// self is ca's own executable, which hosts and hooks run.
	self     string
	keychain sync.Once
	// bounds are found at the first call of Bounds.
	bounds     *api.Bounds
	boundsOnce sync.Once

	// checked are the executables found new enough, as in state.Fleet.
	mu      sync.Mutex
	checked []string
}

var _ api.Here = (*Supervisor)(nil)

// New returns the supervisor of the fleet that the settings describe.
func New(cfg *configs.Config, user User) (*Supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find ca's own executable: %w", err)
	}
	s := &Supervisor{fleet: fleet.New(cfg), user: user, self: stablePath(self, cfg)}
	s.locks = state.Locks{Dir: s.fleet.State, Clock: poll.System, Waiting: func(w state.LockWait) { s.say("waiting: %v", w) }}
	return s, nil
}

// Executable returns the path by which hosts and services run ca.
func (s *Supervisor) Executable() string { return s.self }

// TmuxSocket returns the socket of the fleet's tmux server.
func (s *Supervisor) TmuxSocket() string { return s.fleet.Tmux.Socket }

func (s *Supervisor) say(format string, args ...any) {
	if s.user.Say != nil {
		s.user.Say(fmt.Sprintf(format, args...))
	}
}

// warn is for an error that does not stop the command.
func (s *Supervisor) warn(err error) {
	if err != nil {
		s.say("%v", err)
	}
}

func (s *Supervisor) ender(a *fleet.Agent, session, evidence string) terminate.Ender {
	return terminate.Ender{Journal: s.fleet.Journal, Agent: a.Name, Session: session, Evidence: evidence}
}

// Known checks that each name is an agent's, and drops repeats. With no names
// it returns every agent.
func (s *Supervisor) Known(wanted ...string) ([]string, error) {
	all, listErr := s.fleet.Names()
	if len(wanted) == 0 {
		return all, listErr
	}
	var known []string
	for _, name := range wanted {
		switch err := names.Check(name); {
		case err != nil:
			return nil, api.WithCode(api.ExitUsage, err)
		case slices.Contains(known, name):
		case slices.Contains(all, name):
			known = append(known, name)
		case listErr != nil:
			return nil, listErr
		case slices.Contains(all, s.fleet.State.RenamedTo(name)):
			return nil, api.Errorf(api.ExitUsage, "there is no agent named %s; %w to %s", name, api.ErrRenamed, s.fleet.State.RenamedTo(name))
		case names.OneSlip(name, names.Nearest(name, all)) && len(all) > 0:
			return nil, api.Errorf(api.ExitUsage, "there is no agent named %s; did you mean %s?", name, names.Nearest(name, all))
		default:
			return nil, api.Errorf(api.ExitUsage, "there is no agent named %s; see `ca ls`, or make it with `ca up %[1]s`", name)
		}
	}
	return known, nil
}

// withAgent locks an agent, looks at it with its screens, and acts if it can be seen.
func (s *Supervisor) withAgent(ctx context.Context, name string, act func(*fleet.Agent) error) error {
	unlock, err := s.locks.Agent(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	a, err := s.look(ctx, name)
	if err != nil {
		return err
	}
	return act(a)
}

// look waits out a host that is shutting down, and fails if the agent cannot
// be seen: a failed query never means that it is not running.
func (s *Supervisor) look(ctx context.Context, name string) (*fleet.Agent, error) {
	deadline := time.Now().Add(terminate.Grace + 5*time.Second)
	for began := time.Now(); ; {
		a, err := s.fleet.Look(ctx, name, true)
		switch {
		case err != nil:
			return nil, err
		case a.OutsideTmux != nil && (a.OutsideTmux.PaneClosed && time.Now().Before(deadline) || time.Since(began) < time.Second):
			if err := sleep(ctx, 50*time.Millisecond); err != nil {
				return nil, err
			}
		case a.ObserveErr != nil || a.OutsideTmux != nil:
			return nil, fmt.Errorf("cannot tell whether %s is running, so nothing was changed: %s", name, a.Reason)
		default:
			return a, a.RecordErr
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}

// timedOut turns the end of a deadline into exit code 5, with what was awaited.
func timedOut(err error, format string, args ...any) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	awaited := fmt.Sprintf(format, args...)
	if wait, isLock := errors.AsType[state.LockWait](err); isLock {
		awaited = fmt.Sprintf("%v, so %s", wait, awaited)
	}
	return api.Errorf(api.ExitTimeout, "timed out: %s", awaited)
}
