package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	// One call takes all the agents of a home, so that small logs keep every core busy too.
	for _, home := range homesOf(snap.Agents) {
		var ids []string
		owner := map[string]string{}
		for i := range snap.Agents {
			if a := &snap.Agents[i]; a.Home == home {
				for _, id := range sessions[a.Name] {
					if owner[id] == "" {
						ids = append(ids, id)
					}
					if owner[id] == "" || a.Owns(id) {
						owner[id] = a.Name
					}
				}
			}
		}
		var stopped error
		err := home.Sessions().Search(ctx, ids, query, func(said Said) error {
			said.Agent = owner[said.Session]
			stopped = visit(said)
			return stopped
		})
		if stopped != nil || ctx.Err() != nil {
			return err
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("not every session was searched: %w", err))
		}
	}
	return errors.Join(errs...)
}

func homesOf(agents []fleet.Agent) (homes []fleet.Home) {
	for i := range agents {
		if !slices.Contains(homes, agents[i].Home) {
			homes = append(homes, agents[i].Home)
		}
	}
	return homes
}
