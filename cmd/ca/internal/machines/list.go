package machines

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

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

// live keeps another machine from holding up the dashboard.
type live struct {
	mu       sync.Mutex
	listings map[*machine]*liveListing
	// marking counts the results that are being marked as read.
	marking sync.WaitGroup
}

// liveListing is a machine's latest listing. fetching is closed when the next one has come.
type liveListing struct {
	api.Listing
	fetching chan struct{}
}

// livePatience is how long a listing waits for a machine before it reuses that machine's last.
const livePatience = 200 * time.Millisecond

func (l *live) list(ctx context.Context, p part, opts api.ListOptions) api.Listing {
	l.mu.Lock()
	latest := l.listings[p.machine]
	if latest == nil {
		latest = &liveListing{Listing: api.Listing{Agents: p.unknown("connecting")}}
		l.listings[p.machine] = latest
	}
	if latest.fetching == nil {
		latest.fetching = make(chan struct{})
		go l.fetch(ctx, p, opts, latest)
	}
	fetching := latest.fetching
	l.mu.Unlock()
	select {
	case <-fetching:
	case <-time.After(livePatience):
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return api.Listing{Agents: slices.Clone(latest.Agents), Incomplete: latest.Incomplete}
}

func (l *live) fetch(ctx context.Context, p part, opts api.ListOptions, into *liveListing) {
	listing, err := p.list(ctx, opts)
	if err != nil {
		listing.Incomplete = err.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	close(into.fetching)
	into.Listing, into.fetching = listing, nil
}

// MarkRead notes that the user has seen a turn's result. The dashboard does not wait for another
// machine to do that, since a failure only shows the result as unread once more.
func (s *Set) MarkRead(address, result string) error {
	mark := func() error {
		_, err := Do(context.Background(), s, api.MarkReadVerb.For(address).With(result))
		return err
	}
	if m, _, err := s.find(address); err != nil || m.far == nil || s.live == nil {
		return mark()
	}
	s.live.marking.Go(func() { _ = mark() })
	return nil
}
