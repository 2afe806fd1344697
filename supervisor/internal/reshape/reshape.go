// Package reshape renames, forks, moves, migrates and forgets agents. Each of the first four stores
// its intent before it changes anything, and makes only changes that can be made again, so that running
// it again finishes it. Until then the intent is a hold on the agents involved.
package reshape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
)

// Reshape changes the agents of one fleet.
type Reshape struct {
	*core.Core
	gate     *gate.Gate
	launcher *launch.Launcher
}

// New returns one that ends programs through the gate, and starts them with the launcher.
func New(c *core.Core, g *gate.Gate, l *launch.Launcher) *Reshape { return &Reshape{c, g, l} }

// errDone means that an earlier run of the command has left nothing to do.
var errDone = errors.New("it has been done")

// unfinished returns an earlier run of the same command, or nil. It fails if some other change holds
// either agent.
func (rs *Reshape) unfinished(intent state.Reshape) (*state.Reshape, error) {
	holds := rs.Holds()
	pending, _ := rs.State.ReshapeHolding(intent.To)
	if pending != nil && pending.Verb == intent.Verb && pending.From == intent.From && pending.To == intent.To {
		return pending, holds.OnAll.Err()
	}
	return nil, cmp.Or(holds.Named(intent.To).Err(), holds.Named(intent.From).Err())
}

func errUnfinished(r *state.Reshape) error { return core.Holds{core.ReshapeHold(*r)}.Err() }

// orderFor is that of the start which finishes a reshape, with the given environment.
func orderFor(intent state.Reshape, env environ.List) launch.Order {
	return launch.Order{Env: env, Finishing: []api.HoldKind{api.HoldKind(intent.Verb)}}
}

func checkNames(from, to string) error {
	err := cmp.Or(names.Check(from), names.Check(to))
	if err == nil && from == to {
		err = fmt.Errorf("both names are %s; give the new agent another", from)
	}
	return api.WithCode(api.ExitUsage, err)
}

// checkNameFree fails unless an agent of the name could be made and started.
func (rs *Reshape) checkNameFree(ctx context.Context, name string) error {
	all, err := rs.Names()
	if err != nil {
		return err
	}
	if slices.Contains(rs.Config.Agents(), name) {
		return api.Errorf(api.ExitUsage, "there is an agent named %s already, which has a table in %s; choose another name",
			name, rs.Config.Path)
	}
	if slices.Contains(all, name) {
		return api.Errorf(api.ExitUsage, "there is an agent named %s already; choose another name, or %s first",
			name, advice.CA("forget", name))
	}
	a, err := rs.Look(ctx, name)
	if err == nil && (a.NameClash != nil || a.TmuxSession != "" || a.Running()) {
		err = api.Errorf(api.ExitUsage, "there is a tmux session named %s already; choose another name, or rename that", name)
	}
	return err
}

// planReshaped plans the start of the agent that a reshape has made.
func (rs *Reshape) planReshaped(ctx context.Context, a *fleet.Agent, o launch.Order) (launch.Plan, error) {
	p, err := rs.launcher.Prepare(ctx, a, o)
	if err == nil {
		p.Quiet = true
		err = rs.launcher.ChoosePlace(a, &p)
	}
	return p, err
}

// conclude gives the outcome of a reshape. after is nil if it found nothing to do.
func (rs *Reshape) conclude(ctx context.Context, name, result string, after *fleet.Agent, err error) api.Outcome {
	if errors.Is(err, errDone) {
		after, err = rs.Look(ctx, name)
		result = "already " + result
	}
	if err == nil {
		// An interrupted run may have left it starting.
		after, err = rs.launcher.WaitWhileStarting(ctx, after)
	}
	return core.Conclude(name, after, result, err)
}

// inOrder runs the steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// configEdit works out a change to config.toml. It gives nil if there is none to make.
type configEdit func() (*configs.Edit, error)

// editConfig makes the change. A trial finds out whether that would work, by writing the file as it is.
func (rs *Reshape) editConfig(ctx context.Context, change configEdit, isTrial bool) error {
	unlock, err := rs.Locks.Config(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	edit, err := change()
	switch {
	case edit == nil:
		return err
	case isTrial:
		return files.Write(edit.Path, edit.Before)
	}
	return cmp.Or(files.Write(edit.Path, edit.After), rs.ReloadConfig())
}
