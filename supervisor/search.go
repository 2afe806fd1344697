package supervisor

import (
	"context"
	"errors"
	"fmt"

	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// Search visits what matches in the agents' present and past sessions: agent by
// agent, oldest first. A session that cannot be read does not stop the others.
func (s *Supervisor) Search(ctx context.Context, agents []string, what Search, visit func(Said) error) error {
	query, err := program.NewQuery(what)
	if err != nil {
		return api.WithCode(api.ExitUsage, err)
	}
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...)})
	if err != nil {
		return err
	}
	sessions, err := s.fleet.SessionsOf(snap.Agents, what.Since)
	errs := []error{err}
	for i := range snap.Agents {
		a, stopped := &snap.Agents[i], error(nil)
		err := a.Home.Sessions().Search(ctx, sessions[a.Name], query, func(said Said) error {
			said.Agent = a.Name
			stopped = visit(said)
			return stopped
		})
		if stopped != nil || ctx.Err() != nil {
			return err
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("not all of %s's sessions were searched: %w", a.Name, err))
		}
	}
	return errors.Join(errs...)
}
