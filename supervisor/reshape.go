package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/names"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// What a rename, a fork and a move share. Each stores its intent before it changes
// anything, and makes only changes that can be made again, so that running it again
// finishes it. Until then no other command starts the agents that it holds.

// errDone means that an earlier run of the command has left nothing to do.
var errDone = errors.New("it has been done")

func errUnfinished(r *state.Reshape) error {
	otherwise := map[state.Verb]string{state.Fork: ", or give it up with `ca forget " + r.To + "`", state.Relocate: ", or move it elsewhere"}
	return fmt.Errorf("a %s of %s is unfinished; finish it with `%s`%s", r.Verb, r.From, render.Shell(r.Command()...), otherwise[r.Verb])
}

func (s *Supervisor) checkNotReshaping(name string) error {
	pending, err := s.fleet.State.ReshapeHolding(name)
	if pending != nil {
		return errUnfinished(pending)
	}
	return err
}

// awaitReshape waits for one that holds the agent and is still under way, so that only one
// that was interrupted is called unfinished.
func (s *Supervisor) awaitReshape(ctx context.Context, name string) error {
	if pending, _ := s.fleet.State.ReshapeHolding(name); pending == nil {
		return nil
	}
	unlock, err := s.locks.Agent(ctx, name)
	if err == nil {
		unlock()
	}
	return err
}

// checkNotRenamed is for a command that was given an existing agent, and has since waited.
// Going on would make a blank agent under the old name.
func (s *Supervisor) checkNotRenamed(a *fleet.Agent) (err error) {
	if !a.Record.Exists() && s.fleet.State.RenamedTo(a.Name) != "" {
		_, err = s.Known(a.Name)
	}
	return err
}

// unfinished returns an earlier run of the same command, or nil. It fails if some other
// change holds either agent.
func (s *Supervisor) unfinished(intent state.Reshape) (*state.Reshape, error) {
	pending, err := s.fleet.State.ReshapeHolding(intent.To)
	if err = cmp.Or(err, s.checkNotMigrating()); err != nil {
		return nil, err
	}
	if pending != nil && pending.Verb == intent.Verb && pending.From == intent.From && pending.To == intent.To {
		return pending, nil
	}
	return nil, cmp.Or(s.checkNotReshaping(intent.To), s.checkNotReshaping(intent.From))
}

func checkNames(from, to string) error {
	err := cmp.Or(names.Check(from), names.Check(to))
	if err == nil && from == to {
		err = fmt.Errorf("both names are %s; give the new agent another", from)
	}
	return api.WithCode(api.ExitUsage, err)
}

// checkNameFree fails unless an agent of the name could be made and started.
func (s *Supervisor) checkNameFree(ctx context.Context, name string) error {
	all, err := s.fleet.Names()
	if err != nil {
		return err
	}
	if slices.Contains(s.fleet.Config.Agents(), name) {
		return api.Errorf(api.ExitUsage, "there is an agent named %s already, which has a table in %s; choose another name", name, s.fleet.Config.Path)
	}
	if slices.Contains(all, name) {
		return api.Errorf(api.ExitUsage, "there is an agent named %s already; choose another name, or `ca forget %[1]s` first", name)
	}
	a, err := s.look(ctx, name)
	if err == nil && (a.NameClash != nil || a.TmuxSession != "" || a.Running()) {
		err = api.Errorf(api.ExitUsage, "there is a tmux session named %s already; choose another name, or rename that", name)
	}
	return err
}

// planReshaped plans the start of the agent that a reshape has made.
func (s *Supervisor) planReshaped(ctx context.Context, a *fleet.Agent, env environ.List) (plan, error) {
	p, err := s.prepareIn(ctx, a, Launch{}, env)
	if err != nil {
		return p, err
	}
	p.quiet = true
	err = s.choosePlace(a, &p)
	return p, err
}

// conclude gives the outcome of a reshape. after is nil if it found nothing to do.
func (s *Supervisor) conclude(ctx context.Context, name, result string, after *fleet.Agent, err error) Outcome {
	if errors.Is(err, errDone) {
		after, err = s.look(ctx, name)
		result = "already " + result
	}
	if err == nil {
		// An interrupted run may have left it starting.
		after, err = s.waitWhileStarting(ctx, after)
	}
	return report(name)(after, result, err)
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
