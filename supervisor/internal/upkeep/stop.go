package upkeep

import (
	"context"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// Stop ends each agent, and confirms that everything of it is gone. Without force it asks before it
// costs any work, or leaves the agent running.
func (u *Upkeep) Stop(ctx context.Context, agents []string, force bool) []api.Outcome {
	return core.Parallel(agents, core.AtOnce, func(name string) api.Outcome {
		o := api.Outcome{Name: name, Result: "stopped", State: string(api.Stopped)}
		err := u.gate.Pass(ctx, name, gate.Passage{
			Verb: "Stop", Evidence: "`ca stop`", Act: policy.Stop, Op: host.Stop, Force: force, MayAsk: true,
			Prepare: func(_ context.Context, a *fleet.Agent) error { return u.recordStop(a, force) },
			Finish: func(_ context.Context, a *fleet.Agent) error {
				o.Session, o.Workspace = a.SessionInPane(), a.Workspace
				if !a.Running() {
					o.Result = "already stopped"
				}
				if a.Run.Error == "" {
					return nil
				}
				return u.CloseRun(a)
			},
		})
		if err != nil {
			return api.Failure(name, err)
		}
		return o
	})
}

func (u *Upkeep) recordStop(a *fleet.Agent, force bool) error {
	r, err := u.LastRecord(a)
	if err != nil && !force {
		return err
	}
	r.Running = false
	if a.Record.Exists() || a.Running() {
		if err := u.SaveRecord(a, r); err != nil {
			u.User.Say("%v; %s may start %s again", err, advice.CA("resume"), a.Name)
		}
	}
	return nil
}
