package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/poll"
	"ca/internal/state"
)

// Clock is the only one that a feature reads or waits on. Its methods are as in package poll.
type Clock struct{ poll.Clock }

// Since returns how long ago a time was.
func (c Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Until looks until it is done, fails, or runs out of time.
func (c Clock) Until(ctx context.Context, w poll.Wait, look func() (done bool, err error)) error {
	return poll.Until(ctx, c.Clock, w, look)
}

// Soon reports whether a condition comes to hold in time. Nothing cuts it short.
func (c Clock) Soon(w poll.Wait, holds func() bool) bool { return poll.Soon(c.Clock, w, holds) }

// Pause waits for a length of time, unless ctx ends first.
func (c Clock) Pause(ctx context.Context, d time.Duration) error { return poll.Pause(ctx, c.Clock, d) }

// TimedOut turns the end of a deadline into exit code 5, with what was awaited.
func TimedOut(err error, format string, args ...any) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	awaited := advice.Errorf(format, args...)
	if wait, isLock := errors.AsType[state.LockWait](err); isLock {
		awaited = fmt.Errorf("%s, so %w", wait.Error(), awaited)
	}
	return api.Errorf(api.ExitTimeout, "timed out: %w", awaited)
}
