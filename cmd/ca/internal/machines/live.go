package machines

import (
	"context"
	"slices"
	"sync"
	"time"

	"ca/internal/api"
)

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
