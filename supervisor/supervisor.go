// Package supervisor changes agents: it launches, stops, doctors, drains and
// talks to them. Every change is made under the agent's lock, after looking
// at the agent again.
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
	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/names"
	"ca/supervisor/internal/host"
)

// User is whoever gave the command.
type User struct {
	// Say shows progress or a warning. It may be called from any goroutine.
	Say func(message string)
	// Ask puts a yes-or-no question. It is nil when there is no terminal.
	Ask func(question string) bool
}

// Supervisor acts on one fleet.
type Supervisor struct {
	fleet *fleet.Fleet
	user  User
	// self is ca's own executable, which hosts and hooks run.
	self     string
	keychain sync.Once

	// checked are the Copilots found new enough, as in state.Fleet.
	mu      sync.Mutex
	checked []string
}

// New returns the supervisor of the fleet that the settings describe.
func New(cfg *configs.Config, user User) (*Supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find ca's own executable: %w", err)
	}
	return &Supervisor{fleet: fleet.New(cfg), user: user, self: stablePath(self, cfg)}, nil
}

// Executable returns the path by which hosts and services run ca.
func (s *Supervisor) Executable() string { return s.self }

// Host runs as the process of an agent's pane. Only a launch can start one.
func Host(pipe string) error { return host.Run(pipe) }

func (s *Supervisor) say(format string, args ...any) {
	if s.user.Say != nil {
		s.user.Say(fmt.Sprintf(format, args...))
	}
}

func (s *Supervisor) signaller(a *fleet.Agent, session, evidence string) journal.Signaller {
	return journal.Signaller{Journal: s.fleet.Journal, Agent: a.Name, Session: session, Evidence: evidence}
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
			return nil, fault.With(fault.Usage, err)
		case slices.Contains(known, name):
		case slices.Contains(all, name):
			known = append(known, name)
		case listErr != nil:
			return nil, listErr
		case names.OneSlip(name, names.Nearest(name, all)) && len(all) > 0:
			return nil, fault.New(fault.Usage, "there is no agent named %s; did you mean %s?", name, names.Nearest(name, all))
		default:
			return nil, fault.New(fault.Usage, "there is no agent named %s; see `ca ls`, or make it with `ca up %[1]s`", name)
		}
	}
	return known, nil
}

// withAgent locks an agent, looks at it carefully, and acts if it can be seen.
func (s *Supervisor) withAgent(ctx context.Context, name string, act func(*fleet.Agent) error) error {
	unlock, err := s.fleet.State.LockAgent(ctx, name)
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
	deadline := time.Now().Add(host.Grace + 5*time.Second)
	for began := time.Now(); ; {
		a, err := s.fleet.Look(ctx, name, true)
		switch {
		case err != nil:
			return nil, err
		case a.Stray != nil && (a.Stray.TTY == 0 && time.Now().Before(deadline) || time.Since(began) < time.Second):
			if err := sleep(ctx, 50*time.Millisecond); err != nil {
				return nil, err
			}
		case a.Blind != nil || a.Stray != nil:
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
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "timed out: "+format, args...)
	}
	return err
}
