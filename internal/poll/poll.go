// Package poll is the one way in which ca waits for something that it has to keep looking at.
package poll

import (
	"context"
	"math"
	"time"
)

// Clock tells the time, and waits.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

// System is the time package's clock. Inside a testing/synctest bubble it is virtual.
var System Clock = system{}

type system struct{}

func (system) Now() time.Time                         { return time.Now() }
func (system) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Forever is the Limit of a wait that only its context ends.
const Forever time.Duration = math.MaxInt64

// Wait says for how long to look, and how often.
type Wait struct {
	// Limit is when to give up. With 0 there is just one look.
	Limit time.Duration
	// Every is the pause between looks. If Slowest is longer, the pause grows to that as the wait goes on.
	Every, Slowest time.Duration
}

// For returns the same wait with another limit.
func (w Wait) For(limit time.Duration) Wait {
	w.Limit = limit
	return w
}

// Until calls look until it is done or fails. The last look is at the limit, after which the
// error is context.DeadlineExceeded. If ctx ends first, the error is that of ctx.
func Until(ctx context.Context, clock Clock, w Wait, look func() (done bool, err error)) error {
	const slowing = 25
	began := clock.Now()
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		waited := clock.Now().Sub(began)
		if waited >= w.Limit {
			return context.DeadlineExceeded
		}
		pause := min(w.Every+waited/slowing, max(w.Every, w.Slowest), w.Limit-waited)
		if err := Pause(ctx, clock, pause); err != nil {
			return err
		}
	}
}

// Soon reports whether a condition comes to hold within the limit. Nothing cuts it short.
func Soon(clock Clock, w Wait, holds func() bool) bool {
	return Until(context.Background(), clock, w, func() (bool, error) { return holds(), nil }) == nil
}

// Pause waits for a length of time, unless ctx ends first.
func Pause(ctx context.Context, clock Clock, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-clock.After(d):
	}
	return ctx.Err()
}
