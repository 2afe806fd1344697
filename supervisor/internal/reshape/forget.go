package reshape

import (
	"context"
	"errors"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/worktree"
)

// Forget drops a stopped agent's pin and record, and none of its files. Its folder no
// longer makes it known.
func (rs *Reshape) Forget(ctx context.Context, name string) (left api.Forgotten, _ error) {
	unlock, err := rs.Locks.Agent(ctx, name)
	if err != nil {
		return left, err
	}
	defer unlock()
	// A record that cannot be read is one more reason to forget it, but not one
	// that a newer ca may depend on.
	a, err := rs.Look(ctx, name)
	if _, newer := errors.AsType[*state.NewerError](err); a == nil || newer {
		return left, err
	}
	if err := rs.CheckStillThere(a); err != nil {
		return left, err
	}
	if a.Running() {
		return left, api.Errorf(api.ExitBusy, "%s is running; %s first", name, advice.CA("stop", name))
	}
	// Half of a rename or of a departure may be all that there is of the agent. Any other hold can be given up.
	if err := rs.Holds().Of(a).Only(api.HoldRename, api.HoldDeparture).Err(); err != nil {
		return left, err
	}
	if tree := a.Record.Worktree; tree != nil && files.Exists(tree.Path) && len(rs.OthersInTree(name, tree.Path)) == 0 {
		left.Removal = worktree.Removal(*tree)
	}
	rs.Journal.Add(journal.Entry{Agent: name, Kind: journal.Forget, Previous: a.Pin, Evidence: "its workspace was " + a.Workspace})
	// A new agent of its name must not take up a conversation that goes on elsewhere.
	rs.User.Warn(rs.State.Remember(name, state.Past{Session: a.Pin, Retired: a.Record.Away != nil}))
	if err := rs.DropFiles(a, ""); err != nil {
		return left, err
	}
	return left, rs.State.EndReshape(name)
}
