package gate

import (
	"context"
	"time"

	"ca/internal/api"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// Watch is a wait until nothing stands in the way of ending some agents.
type Watch struct {
	Agents []string
	// Deadline returns when an agent is no longer waited for. If it is nil, or gives the zero time, that is never.
	Deadline func(name string) time.Time
	// Waiting is required. It is called at each look for each agent that is still busy, and its error ends the wait.
	Waiting func(*fleet.Agent, api.Blockers) error
}

// WhenFree watches the agents together, with one look for all, and returns as soon as some are free or
// past their deadline. Nothing is locked, so only a Pass proves that they still are.
func (g *Gate) WhenFree(ctx context.Context, w Watch) (due []*fleet.Agent, _ error) {
	err := g.Clock.Until(ctx, timing.Free, func() (bool, error) {
		snap, err := g.Observe(ctx, fleet.Scope{Names: w.Agents, WithScreens: true})
		if err != nil {
			return false, err
		}
		for _, a := range snap.Agents {
			blockers := a.Against(policy.Drain)
			if len(blockers) == 0 || w.Deadline != nil && g.IsPast(w.Deadline(a.Name)) {
				due = append(due, a)
			} else if err := w.Waiting(a, blockers); err != nil {
				return false, err
			}
		}
		return len(due) > 0, nil
	})
	return due, err
}

// IsPast reports whether a deadline has come. The zero time never does.
func (g *Gate) IsPast(deadline time.Time) bool {
	return !deadline.IsZero() && g.Clock.Since(deadline) >= 0
}

// LockBy is a passage's for a deadline. Even after that, it leaves time for a command that has the lock briefly.
func (g *Gate) LockBy(deadline time.Time) time.Time {
	return g.Clock.Now().Add(max(timing.ShortLock, -g.Clock.Since(deadline)))
}

// Patience is how long a passage waits for an agent that is busy.
type Patience struct {
	Began   time.Time
	Timeout time.Duration
	// Waiting is as in a Watch.
	Waiting func(*fleet.Agent, api.Blockers) error
}

// Watch returns the wait for some agents.
func (p Patience) Watch(agents ...string) Watch {
	return Watch{Agents: agents, Deadline: func(string) time.Time { return p.Began.Add(p.Timeout) }, Waiting: p.Waiting}
}

// PassWhenFree is Pass that waits while the agent is busy. The passage's Force applies only at the
// timeout. That binds the wait for the lock too.
func (g *Gate) PassWhenFree(ctx context.Context, name string, p Passage, patience Patience) error {
	deadline, force := patience.Began.Add(patience.Timeout), p.Force
	for {
		isLate := g.IsPast(deadline)
		p.Act, p.Force = policy.Drain, force && isLate
		p.LockBy = g.LockBy(deadline)
		if patience.Timeout == 0 {
			// With no timeout to obey, it waits out a start.
			p.LockBy = g.Clock.Now().Add(timing.LongLock)
		}
		err := g.Pass(ctx, name, p)
		if isLate || !IsBusy(err) {
			return err
		}
		// The gate may have seen what a watch does not, such as unread keys.
		if err := g.Clock.Pause(ctx, timing.Free.Every); err != nil {
			return err
		}
		if _, err := g.WhenFree(ctx, patience.Watch(name)); err != nil {
			return err
		}
	}
}
