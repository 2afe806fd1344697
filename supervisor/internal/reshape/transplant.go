package reshape

import (
	"cmp"
	"context"
	"fmt"

	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
	"ca/tmux"
)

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
	if core.IsCalledFrom(a) {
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
