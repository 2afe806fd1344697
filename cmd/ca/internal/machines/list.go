package machines

import (
	"context"
	"strings"

	"ca/internal/api"
)

// List lists every machine's agents. A machine that does not answer makes the listing incomplete,
// and does not fail it.
func (s *Set) List(ctx context.Context, opts api.ListOptions) (all api.Listing, _ error) {
	parts, err := s.split(opts.Agents, s.looking())
	if err != nil {
		return all, err
	}
	listings, err := parallel(parts, func(p part) (api.Listing, error) {
		if s.live != nil && p.far != nil {
			return s.live.list(ctx, p, opts), nil
		}
		return p.list(ctx, opts)
	})
	for _, listing := range listings {
		all.Agents = api.JoinRows([][]api.Agent{all.Agents, listing.Agents})
		all.Incomplete = strings.TrimSpace(all.Incomplete + "\n" + listing.Incomplete)
	}
	return all, err
}

func (p part) list(ctx context.Context, opts api.ListOptions) (api.Listing, error) {
	opts.Agents = p.agents
	listing, err := ask(ctx, p.machine, api.ListVerb.With(opts))
	switch {
	case p.far == nil:
	case err != nil && listing.Agents == nil && ctx.Err() == nil:
		return api.Listing{Agents: p.unknown(api.NoAnswer), Incomplete: err.Error()}, nil
	case err == nil && len(p.agents) == 0 && listing.Incomplete == "":
		p.rememberAll(listing.Agents)
	}
	return listing, err
}

// Status returns one agent. One on a silent machine is unknown, and comes with the error.
func (s *Set) Status(ctx context.Context, address string) (api.Status, error) {
	m, name, err := s.find(address)
	if err != nil {
		return api.Status{}, err
	}
	status, err := ask(ctx, m, api.StatusVerb.For(name))
	if _, isLost := asUnreachable(err); isLost {
		status = api.Status{
			Agent:    part{m, []string{name}}.unknown(api.NoAnswer)[0],
			Blockers: api.Blockers{}, KeptAwake: api.Blockers{}, Flags: []string{}, Errors: []string{},
			Processes: []api.Process{}, Trees: []api.Tree{}, Others: []api.Other{},
		}
	}
	return status, err
}
