package supervisor

import (
	"cmp"
	"context"
	"time"

	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
)

// wake has a sleeping agent's host start its program, and returns the agent once that
// is ready or at a dialog. The caller holds the lock.
func (s *Supervisor) wake(ctx context.Context, a *fleet.Agent) (*fleet.Agent, error) {
	session := cmp.Or(a.Pin, a.Run.Session)
	if err := cmp.Or(s.checkNotMoving(a), s.checkWorkspace(a), fleet.CheckHistory(a.Home, a.Name, session, a.Run)); err != nil {
		return nil, err
	}
	unlock, err := s.admit(ctx, a, a.Home, session)
	if err != nil {
		return nil, err
	}
	defer unlock()
	deadline := time.Now().Add(5 * time.Second)
	answered, err := s.askHost(a, host.Wake, s.ender(a, session, "it is wanted"), deadline)
	if err != nil {
		return nil, err
	}
	// Until the host has acted on a signal, its run file may tell of an earlier refusal.
	for !answered && time.Now().Before(deadline) {
		time.Sleep(15 * time.Millisecond)
		run, _ := s.fleet.State.Run(a.Name)
		answered = !run.At.Equal(a.Run.At)
	}
	return s.await(ctx, a.Name, a.HostPane, false)
}
