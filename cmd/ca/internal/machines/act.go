package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"ca/internal/advice"
	"ca/internal/api"
)

// The verbs that change agents, and need more than Do when there are several machines.

// Up starts agents, and calls done as each is ready. Those on a silent machine each get a failure.
func (s *Set) Up(ctx context.Context, agents []string, how api.Launch, done func(api.Outcome)) ([]api.Outcome, error) {
	if how.Session != "" && len(agents) > 1 {
		return nil, api.Errorf(api.ExitUsage, "--session is for one agent")
	}
	return gather(s, agents, s.all[:1], func(p part) ([]api.Outcome, error) {
		all, err := ask(ctx, p.machine, api.UpVerb.For(p.agents...).With(how).Streaming(api.EachOutcome(done)))
		if _, isLost := asUnreachable(err); err != nil && !isLost {
			return nil, err
		}
		return p.orFailures(all, err), nil
	})
}

// UpOne is Up for one agent, whose failure is the error.
func (s *Set) UpOne(ctx context.Context, agent string, how api.Launch) (api.Outcome, error) {
	outcomes, err := s.Up(ctx, []string{agent}, how, func(api.Outcome) {})
	if err != nil {
		return api.Outcome{}, err
	}
	return outcomes[0], outcomes[0].Err
}

// Roll restarts agents one at a time. The machines take turns too, so that a failure halts them all.
func (s *Set) Roll(ctx context.Context, agents []string, how api.Roll) (all []api.Outcome, _ error) {
	progress := api.Each(func(i api.Item) { how.Progress(slices.Concat(all, i.Outcomes)) })
	halts := func(o api.Outcome) bool { return o.Err != nil && api.CodeOf(o.Err) != api.ExitBusy }
	parts, err := s.split(agents, s.all[:1])
	for i, p := range parts {
		outcomes, err := ask(ctx, p.machine, api.RollVerb.For(p.agents...).With(how).Streaming(progress))
		all = api.JoinRows([][]api.Outcome{all, outcomes})
		if err == nil && !slices.ContainsFunc(outcomes, halts) {
			continue
		}
		for _, later := range parts[i+1:] {
			notTried := api.Outcome{Machine: later.Label, Result: api.RollNotTried, State: string(api.Unknown)}
			for _, name := range later.agents {
				notTried.Name = name
				all = append(all, notTried)
			}
			err = errors.Join(err, fmt.Errorf("the roll did not come to %s", later.Name))
		}
		return all, err
	}
	return all, err
}

// Drain drains the machines side by side, and shows their progress as one.
func (s *Set) Drain(ctx context.Context, agents []string, how api.Drain) ([]api.Draining, error) {
	var mu sync.Mutex
	latest := make([][]api.Draining, len(s.all))
	return gather(s, agents, s.all[:1], func(p part) ([]api.Draining, error) {
		return ask(ctx, p.machine, api.DrainVerb.For(p.agents...).With(how).Streaming(api.Each(func(i api.Item) {
			mu.Lock()
			defer mu.Unlock()
			latest[slices.Index(s.all, p.machine)] = i.Draining
			how.Progress(slices.Concat(latest...))
		})))
	})
}

// Send gives an agent a message. If the link drops, its error says what is known of the message.
func (s *Set) Send(ctx context.Context, address string, message api.Message) (api.Sent, error) {
	m, name, err := s.find(address)
	if err != nil {
		return api.Sent{}, err
	}
	var arrived *api.Sent
	sent, err := ask(ctx, m, api.SendVerb.For(name).With(message).Streaming(api.Each(func(i api.Item) {
		arrived = cmp.Or(i.Sent, arrived)
	})))
	address = api.Address(name, m.Name)
	switch lost, isLost := asUnreachable(err); {
	case !isLost:
	case !lost.Dropped:
		err = fmt.Errorf("nothing was sent to %s: %w", address, err)
	case arrived == nil:
		err = advice.Errorf("%w, so it is unknown whether the message arrived; look at %s before you send it again",
			lost, advice.CA("log", address))
	case message.Wait:
		sent = *arrived
		err = advice.Errorf("the message arrived, but its reply was not seen: %w; read it later with %s",
			lost, advice.CA("log", address, "--reply"))
	default:
		sent, err = *arrived, nil
	}
	sent.Name, sent.Machine = name, m.Label
	return sent, err
}
