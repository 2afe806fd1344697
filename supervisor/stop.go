package supervisor

import (
	"context"

	"ca/internal/api"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// Stop ends each agent, and confirms that everything of it is gone. Without
// force it asks before it costs any work, or leaves the agent running.
func (s *Supervisor) Stop(ctx context.Context, agents []string, force bool) []Outcome {
	return parallel(agents, 16, func(name string) Outcome {
		o := Outcome{Name: name, Result: "stopped", State: string(api.Stopped)}
		err := s.passGate(ctx, name, passage{
			verb: "Stop", evidence: "`ca stop`", act: policy.Stop, op: host.Stop, force: force, mayAsk: true,
			prepare: func(a *fleet.Agent) error { return s.recordStop(a, force) },
			finish: func(a *fleet.Agent) error {
				o.Session, o.Workspace = a.SessionInPane(), a.Workspace
				if !a.Running() {
					o.Result = "already stopped"
				}
				if a.Run.Error == "" {
					return nil
				}
				return s.closeRun(a)
			},
		})
		if err != nil {
			return failure(name, err)
		}
		return o
	})
}

func (s *Supervisor) recordStop(a *fleet.Agent, force bool) error {
	r, err := s.lastRecord(a)
	if err != nil && !force {
		return err
	}
	r.Running = false
	if a.Record.Exists() || a.Running() {
		if err := s.saveRecord(a, r); err != nil {
			s.say("%v; `ca resume` may start %s again", err, a.Name)
		}
	}
	return nil
}
