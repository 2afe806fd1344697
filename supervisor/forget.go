package supervisor

import (
	"context"
	"errors"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
)

// Forget drops a stopped agent's pin and record, and none of its files.
func (s *Supervisor) Forget(ctx context.Context, name string) error {
	unlock, err := s.locks.Agent(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	// A record that cannot be read is one more reason to forget it, but not one
	// that a newer ca may depend on.
	a, err := s.look(ctx, name)
	if _, newer := errors.AsType[*state.NewerError](err); a == nil || newer {
		return err
	}
	if a.Running() {
		return api.Errorf(api.ExitBusy, "%s is running; `ca stop %[1]s` first", name)
	}
	s.fleet.Journal.Add(journal.Entry{Agent: name, Kind: journal.Forget, Previous: a.Pin, Evidence: "its workspace was " + a.Workspace})
	s.warn(s.fleet.State.Remember(name, state.Past{Session: a.Pin}))
	// The pin goes first, since only the record leads to a home of the agent's own.
	if err := files.Remove(a.Home.Pins.PinPath(name)); err != nil {
		return err
	}
	return s.fleet.State.Forget(name)
}
