package machines

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ca/internal/api"
	"ca/internal/poll"
)

// The verbs that read several machines at once, perhaps for a long time.

// Search visits what matches in the agents' sessions, or with no agents in everyone's. The machines
// search side by side, and their matches come machine by machine.
func (s *Set) Search(ctx context.Context, agents []string, what api.Search, visit func(api.Said) error) error {
	parts, err := s.split(agents, s.looking())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A machine's turn comes when the one before it has had its own.
	turns := make([]chan struct{}, len(parts)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	_, err = parallel(parts, func(p part) (none api.None, err error) {
		place := slices.IndexFunc(parts, func(other part) bool { return other.machine == p.machine })
		defer func() { <-turns[place]; close(turns[place+1]) }()
		if len(p.agents) == 0 {
			p.agents, err = p.known()
		}
		if err != nil {
			return none, err
		}
		inTurn := api.EachSaid(func(said api.Said) error {
			<-turns[place]
			if ctx.Err() != nil {
				return ctx.Err()
			}
			stopped := visit(said)
			if stopped != nil {
				cancel(stopped)
			}
			return stopped
		})
		return ask(ctx, p.machine, api.SearchVerb.For(p.agents...).With(what).Streaming(inTurn))
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// retrying is the wait between calls to a machine that does not answer. The client's backoff
// decides which of those calls really try.
var retrying = poll.Wait{Limit: poll.Forever, Every: 500 * time.Millisecond}

// Events visits the journals' entries. The past of several machines comes in the order of their clocks.
func (s *Set) Events(ctx context.Context, agents []string, how api.Reading, visit func(api.Entry)) {
	parts, _ := s.split(agents, s.looking())
	since := map[string]time.Time{}
	for _, p := range parts {
		since[p.Label] = how.Since
	}
	var mu sync.Mutex
	readAll := func(follow bool, visit func(api.Entry)) {
		var wg sync.WaitGroup
		defer wg.Wait()
		for _, p := range parts {
			wg.Go(func() {
				s.readJournal(ctx, p, api.Reading{Since: since[p.Label], Follow: follow}, func(e api.Entry) {
					mu.Lock()
					defer mu.Unlock()
					visit(e)
				})
			})
		}
	}
	if len(parts) == 1 {
		readAll(how.Follow, visit)
		return
	}
	var past []api.Entry
	readAll(false, func(e api.Entry) { past = append(past, e) })
	slices.SortStableFunc(past, func(a, b api.Entry) int { return a.Time.Compare(b.Time) })
	for _, e := range past {
		visit(e)
		since[e.Machine] = e.Time.Add(time.Nanosecond)
	}
	if how.Follow {
		readAll(true, visit)
	}
}

// readJournal outlasts a broken link when it follows, and goes on after the last entry that it had.
func (s *Set) readJournal(ctx context.Context, p part, how api.Reading, visit func(api.Entry)) {
	told := false
	entries := api.Each(func(i api.Item) {
		if i.Entry != nil {
			how.Since, told = i.Entry.Time.Add(time.Nanosecond), false
			visit(*i.Entry)
		}
	})
	_ = poll.Until(ctx, poll.System, retrying, func() (bool, error) {
		_, err := ask(ctx, p.machine, api.EventsVerb.For(p.agents...).With(how).Streaming(entries))
		if err != nil && !told && ctx.Err() == nil {
			s.say("ca: %v", err)
			told = true
		}
		return !how.Follow, nil
	})
}

// errEnough ends the other machines' waits, once one has the answer.
var errEnough = errors.New("another machine has answered")

// Wait returns the agents that have reached a target. Each machine's agents must be in the targets
// at one time, but not at the same time as another's.
func (s *Set) Wait(ctx context.Context, agents []string, how api.Awaiting) ([]api.Outcome, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reached, err := gather(s, agents, s.acting(), func(p part) ([]api.Outcome, error) {
		reached, err := s.waitOn(ctx, p, how)
		switch {
		case err != nil && errors.Is(context.Cause(ctx), errEnough):
			return nil, nil
		case how.AnyOne && err == nil, !how.AnyOne && err != nil && api.CodeOf(err) != api.ExitTimeout:
			cancel(errEnough)
		}
		return reached, err
	})
	if how.AnyOne && len(reached) > 0 {
		return reached, nil
	}
	return reached, err
}

// waitOn goes on while a machine is silent, since its agents are then in none of the targets.
func (s *Set) waitOn(ctx context.Context, p part, how api.Awaiting) (reached []api.Outcome, err error) {
	told := false
	ended := poll.Until(ctx, poll.System, retrying, func() (bool, error) {
		reached, err = ask(ctx, p.machine, api.WaitVerb.For(p.agents...).With(how))
		lost, isLost := asUnreachable(err)
		mayAnswerLater := isLost && !lost.NeedsUser
		if mayAnswerLater && !told && ctx.Err() == nil {
			s.say("still waiting, but %v", err)
			told = true
		}
		return !mayAnswerLater, nil
	})
	if errors.Is(ended, context.DeadlineExceeded) {
		return nil, api.Errorf(api.ExitTimeout, "timed out: %w", err)
	}
	return reached, cmp.Or(ended, err)
}
