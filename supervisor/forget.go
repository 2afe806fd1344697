package supervisor

import (
	"context"
	"errors"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/worktree"
)

// Forget is Unlist, under its first name.
func (s *Supervisor) Forget(ctx context.Context, name string) error {
	_, err := s.Unlist(ctx, name)
	return err
}

// Unlist drops a stopped agent's pin and record, and none of its files. Its folder no
// longer makes it known.
func (s *Supervisor) Unlist(ctx context.Context, name string) (left Forgotten, _ error) {
	unlock, err := s.locks.Agent(ctx, name)
	if err != nil {
		return left, err
	}
	defer unlock()
	// A record that cannot be read is one more reason to forget it, but not one
	// that a newer ca may depend on.
	a, err := s.look(ctx, name)
	if _, newer := errors.AsType[*state.NewerError](err); a == nil || newer {
		return left, err
	}
	if a.Running() {
		return left, api.Errorf(api.ExitBusy, "%s is running; `ca stop %[1]s` first", name)
	}
	// Half of a rename may be all that there is of the agent. A fork or a move can be given up.
	if pending, _ := s.fleet.State.ReshapeHolding(name); pending != nil && pending.Verb == state.Rename {
		return left, errUnfinished(pending)
	}
	// Half of an import can be given up too, but not half of a departure.
	if a.InTransit() && !a.Record.Incoming {
		return left, a.CheckHere()
	}
	if tree := a.Record.Worktree; tree != nil && files.Exists(tree.Path) && len(s.othersInTree(name, tree.Path)) == 0 {
		left.Removal = worktree.Removal(*tree)
	}
	s.fleet.Journal.Add(journal.Entry{Agent: name, Kind: journal.Forget, Previous: a.Pin, Evidence: "its workspace was " + a.Workspace})
	// A new agent of its name must not take up a conversation that goes on elsewhere.
	s.warn(s.fleet.State.Remember(name, state.Past{Session: a.Pin, Retired: a.Record.Away != nil}))
	if err := s.dropFiles(a, ""); err != nil {
		return left, err
	}
	return left, s.fleet.State.EndReshape(name)
}

// dropFiles removes the pin first, since only the record leads to a home of the agent's own.
func (s *Supervisor) dropFiles(a *fleet.Agent, renamedTo string) error {
	// A move's source must never hear that an agent which has come here did not.
	for _, ticket := range a.Record.Tickets {
		if err := s.fleet.State.SealTicket(ticket, state.Taken); err != nil {
			return err
		}
	}
	if err := files.Remove(a.Home.Pins.PinPath(a.Name)); err != nil {
		return err
	}
	return s.fleet.State.Forget(a.Name, renamedTo)
}
