package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
	"ca/tmux"
)

// transplant takes an agent through the gate, has its files changed, and brings it back
// as it was: running, asleep or stopped. If ca dies meanwhile, the host that holds the
// pane carries on as before, and the next run takes it through the gate again.
type transplant struct {
	*Supervisor
	intent state.Reshape
	// resumed is true if an earlier run stored the intent.
	resumed bool
	// edit is the change to the config.
	edit func() (*configs.Edit, error)

	// env and pane are those that the agent ran with. hosted is true if a host holds that pane.
	env    environ.List
	pane   tmux.Pane
	hosted bool
}

// passage runs check without the lock and again with it, and then change.
func (t *transplant) passage(ctx context.Context, verb string, force bool, check, change func(*fleet.Agent) error) passage {
	return passage{
		verb: verb, evidence: "`ca " + string(t.intent.Verb) + "`", act: policy.Stop, op: host.Hold, force: force, mayAsk: true, alsoLock: []string{t.intent.To},
		check: check, finish: change, renames: t.intent.Verb == state.Rename,
		prepare: func(a *fleet.Agent) error {
			if err := check(a); err != nil {
				return err
			}
			return t.begin(ctx, a)
		},
		undo: func() {
			if !t.resumed {
				t.warn(t.fleet.State.EndReshape(t.intent.To))
			}
		},
	}
}

// checkComeback checks that a running agent could start again, in the given workspace.
func (t *transplant) checkComeback(ctx context.Context, a *fleet.Agent, workspace string) (err error) {
	if a.PinErr != nil && a.Session() == "" {
		return api.WithCode(api.ExitUsage, a.PinErr)
	}
	if err := a.CheckHere(); err != nil {
		return err
	}
	if t.env, err = t.environOf(a); err != nil || !a.Running() {
		return err
	}
	if ranBy(a) {
		return api.Errorf(api.ExitUsage, "%s cannot %s itself, since that ends its turn; run it from outside", a.Name, t.intent.Verb)
	}
	there := *a
	there.Workspace = workspace
	p, err := t.prepareIn(ctx, &there, Launch{}, t.env)
	if session := a.Place().Session; err == nil && session != "" {
		err = cmp.Or(fleet.CheckHistory(p.home, a.Name, session, a.Run), t.freeSession(ctx, a, p.home, session))
	}
	return err
}

// begin stores the intent, after all else that could fail.
func (t *transplant) begin(ctx context.Context, a *fleet.Agent) error {
	if err := t.tryConfig(ctx, t.edit); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if a.Running() {
		last, err := t.recordBeforeEnd(a)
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
	return t.fleet.State.SaveReshape(t.intent)
}

// afterEnd reads the files of an agent whose program has ended. The user may have
// switched session in the moment before the signal.
func (t *transplant) afterEnd(a *fleet.Agent) (fleet.Agent, error) {
	ended := t.fleet.Load(a.Name)
	if ended.RecordErr != nil {
		return ended, ended.RecordErr
	}
	_, err := t.settle(&ended)
	return ended, err
}

// comeBack starts the agent that the change has made, if the one before it was running.
func (t *transplant) comeBack(ctx context.Context) (*fleet.Agent, error) {
	a, err := t.look(ctx, t.intent.To)
	if err != nil || !t.intent.WasRunning || !a.Wanted() {
		return a, err
	}
	p, err := t.planReshaped(ctx, a, t.env)
	if err != nil {
		return nil, err
	}
	p.cause, p.asleep, p.pane, p.takesPane = host.Restart, t.intent.WasAsleep, t.pane, t.hosted
	return t.start(ctx, a, p)
}

// release ends the old host, if no start has taken its pane. It would otherwise bring the
// agent back as it was before the change.
func (t *transplant) release(ctx context.Context, a *fleet.Agent) error {
	if !a.Hosted() || len(proc.Wait([]proc.ID{a.Host.ID}, time.Second)) == 0 {
		return nil
	}
	return t.endThroughHost(ctx, a, host.Stop, t.ender(a, a.Pin, "`ca "+string(t.intent.Verb)+"`"))
}
