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
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/policy"
	"ca/tmux"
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

// transplant takes an agent through the gate, has its files changed, and brings it back
// as it was: running, asleep or stopped. If ca dies meanwhile, the host that holds the
// pane carries on as before, and the next run takes it through the gate again.
type transplant struct {
	*Reshape
	intent state.Reshape
	// resumed is true if an earlier run stored the intent.
	resumed bool
	// edit is the change to the config.
	edit configEdit

	// env and pane are those that the agent ran with. hosted is true if a host holds that pane.
	env    environ.List
	pane   tmux.Pane
	hosted bool
}

// passage runs check without the lock and again with it, and then change, which Ctrl+C does not cut short.
func (t *transplant) passage(verb string, force bool, check, change gate.Step) gate.Passage {
	return gate.Passage{
		Verb: verb, Evidence: t.evidence(), Act: policy.Stop, Op: host.Hold, Force: force, MayAsk: true,
		AlsoLock: []string{t.intent.To}, MayBeAbsent: t.intent.Verb == state.Rename,
		Check: check,
		Prepare: func(ctx context.Context, a *fleet.Agent) error {
			if err := check(ctx, a); err != nil {
				return err
			}
			return t.begin(ctx, a)
		},
		Finish: func(ctx context.Context, a *fleet.Agent) error { return change(context.WithoutCancel(ctx), a) },
		Undo: func() {
			if !t.resumed {
				t.User.Warn(t.State.EndReshape(t.intent.To))
			}
		},
	}
}

func (t *transplant) evidence() string { return "`ca " + string(t.intent.Verb) + "`" }

// checkComeback checks that a running agent could start again, in the given workspace.
func (t *transplant) checkComeback(ctx context.Context, a *fleet.Agent, workspace string) (err error) {
	if err := a.CheckPin(); err != nil {
		return err
	}
	if err := core.CheckHere(a); err != nil {
		return err
	}
	t.env, err = t.EnvironOf(a)
	if err != nil || !a.Running() {
		return err
	}
	if core.RanBy(a) {
		return api.Errorf(api.ExitUsage, "%s cannot %s itself, since that ends its turn; run it from outside",
			a.Name, t.intent.Verb)
	}
	there := *a
	there.Workspace = workspace
	p, err := t.launcher.Prepare(ctx, &there, orderFor(t.intent, t.env))
	if session := a.Place().Session; err == nil && session != "" {
		err = cmp.Or(fleet.CheckHistory(p.Home, a.Name, session, a.Run), t.gate.FreeSession(ctx, a, p.Home, session))
	}
	return err
}

// begin stores the intent, after all else that could fail.
func (t *transplant) begin(ctx context.Context, a *fleet.Agent) error {
	if err := t.editConfig(ctx, t.edit, true); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if a.Running() {
		last, err := t.RecordBeforeEnd(a)
		if err != nil {
			return err
		}
		a.Record, t.hosted = last, a.Hosted()
		t.pane, _ = a.Pane()
		t.intent.WasRunning, t.intent.WasAsleep = true, a.Live == nil && a.Run.Slept
	}
	if a.Hosted() {
		t.intent.Host = a.Host.ID
	}
	return t.State.SaveReshape(t.intent)
}

// afterEnd reads the files of an agent whose program has ended. The user may have
// switched session in the moment before the signal.
func (t *transplant) afterEnd(a *fleet.Agent) (*fleet.Agent, error) {
	ended := t.Load(a.Name)
	if ended.RecordErr != nil {
		return ended, ended.RecordErr
	}
	_, err := t.SettlePlace(ended)
	return ended, err
}

// comeBack starts the agent that the change has made, if the one before it was running.
func (t *transplant) comeBack(ctx context.Context) (*fleet.Agent, error) {
	a, err := t.Look(ctx, t.intent.To)
	if err != nil || !t.intent.WasRunning || !a.Wanted() {
		return a, err
	}
	p, err := t.planReshaped(ctx, a, orderFor(t.intent, t.env))
	if err != nil {
		return nil, err
	}
	p.Cause, p.Asleep, p.Pane, p.TakesPane = host.Restart, t.intent.WasAsleep, t.pane, t.hosted
	return t.launcher.Start(ctx, a, p)
}
