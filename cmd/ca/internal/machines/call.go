package machines

import (
	"context"
	"strings"

	"ca/cmd/ca/internal/remote"
	"ca/internal/api"
)

// Do makes a call on the machines that its agents' addresses name, and joins their results.
func Do[How, Result any](ctx context.Context, s *Set, call api.Call[How, Result]) (result Result, _ error) {
	parts, err := s.route(call.Verb.Scope, call.Name, call.Agents)
	if err != nil {
		return result, err
	}
	results, err := parallel(parts, func(p part) (Result, error) { return ask(ctx, p.machine, call.For(p.agents...)) })
	return call.Verb.Join(results), err
}

// Outcome is Do for a verb that gives one outcome. Any error is in that outcome.
func Outcome[How any](ctx context.Context, s *Set, call api.Call[How, api.Outcome]) api.Outcome {
	parts, err := s.route(call.Verb.Scope, call.Name, nil)
	if err != nil {
		name, _, _ := strings.Cut(call.Name, "@")
		return api.Failure(name, err)
	}
	return outcome(ctx, parts[0].machine, call.For(parts[0].agents...))
}

// Outcomes is Do for a verb that gives each agent an outcome. Any error is in those outcomes.
func Outcomes[How any](ctx context.Context, s *Set, call api.Call[How, []api.Outcome]) []api.Outcome {
	all, err := gather(s, call.Agents, nil, func(p part) ([]api.Outcome, error) {
		return p.orFailures(ask(ctx, p.machine, call.For(p.agents...))), nil
	})
	if err != nil {
		return failures(call.Agents, "", err)
	}
	return all
}

// ask makes a call on one machine, with plain names for agents. Every call passes through here.
func ask[How, Result any](ctx context.Context, m *machine, call api.Call[How, Result]) (result Result, err error) {
	if err := call.Prepare(m.Machine); err != nil {
		return result, err
	}
	for _, folder := range call.Folders() {
		*folder, err = m.path(*folder)
		if err != nil {
			return result, err
		}
	}
	caller := call.Stream
	call.Visit = func(i api.Item) error {
		i.Label(m.Machine)
		m.remember(call.Verb.Name, call.Name, i)
		return caller.Emit(i)
	}
	if m.far == nil {
		result, err = api.Run(ctx, m.handlers, call)
	} else {
		result, err = remote.Do(ctx, m.far, call)
	}
	call.Verb.Label(&result, m.Machine)
	if err == nil {
		m.remember(call.Verb.Name, call.Name, result)
	}
	return result, err
}

// outcome is ask, with any error in the outcome.
func outcome[How any](ctx context.Context, m *machine, call api.Call[How, api.Outcome]) api.Outcome {
	o, err := ask(ctx, m, call)
	if err != nil {
		return failures([]string{call.Name}, m.Label, err)[0]
	}
	return o
}

// orFailures gives each of the part's agents an outcome, even if the call has failed.
func (p part) orFailures(outcomes []api.Outcome, err error) []api.Outcome {
	if err == nil && len(outcomes) == 0 && p.far != nil {
		err = remote.ErrGarbled
	}
	if err != nil {
		return failures(p.agents, p.Label, err)
	}
	return outcomes
}

func failures(agents []string, label string, err error) []api.Outcome {
	all := make([]api.Outcome, len(agents))
	for i, name := range agents {
		all[i] = api.Failure(name, err)
		all[i].Machine = label
	}
	return all
}
