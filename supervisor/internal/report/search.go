package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/resolver"
	"ca/supervisor/internal/fleet"
)

// Search visits what matches in the agents' present and past sessions: agent by
// agent, oldest first. A session that cannot be read does not stop the others.
func (rp *Report) Search(ctx context.Context, agents []string, what api.Search, visit func(api.Said) error) error {
	query, err := program.NewQuery(what)
	if err != nil {
		return api.WithCode(api.ExitUsage, err)
	}
	snap, err := rp.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...)})
	if err != nil {
		return err
	}
	past, err := resolver.ReadPast(rp.State, rp.Journal)
	errs := []error{err}
	// One call takes all the agents of a home, so that small logs keep every core busy too.
	for _, home := range homesOf(snap.Agents) {
		ids, owner, err := sessionsIn(home, snap.Agents, past, what.Since)
		errs = append(errs, err)
		var stopped error
		err = home.Sessions().Search(ctx, ids, query, func(said api.Said) error {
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

func homesOf(agents []*fleet.Agent) (homes []fleet.Home) {
	for _, a := range agents {
		if !slices.Contains(homes, a.Home) {
			homes = append(homes, a.Home)
		}
	}
	return homes
}

// sessionsIn returns the sessions of the agents in one home, in order, and whose each is.
func sessionsIn(home fleet.Home, all []*fleet.Agent, past resolver.Past, since time.Time) (ids []string, owner map[string]string, _ error) {
	var agents []resolver.Agent
	for _, a := range all {
		if a.Home == home {
			agents = append(agents, a.ForResolver())
		}
	}
	sessions, err := home.Pins.SessionsOf(agents, past, since)
	owner = map[string]string{}
	for _, a := range agents {
		for _, id := range sessions[a.Name] {
			if owner[id] == "" {
				ids = append(ids, id)
			}
			if owner[id] == "" || slices.Contains(a.Present, id) {
				owner[id] = a.Name
			}
		}
	}
	return ids, owner, err
}
