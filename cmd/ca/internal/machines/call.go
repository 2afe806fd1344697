package machines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ca/cmd/ca/internal/remote"
	"ca/internal/api"
	"ca/internal/files"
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

// Which machines a call goes to.

// looking returns the machines that a command which only looks covers.
func (s *Set) looking() []*machine {
	if s.chosen == nil {
		return s.all
	}
	return s.chosen
}

// acting returns the machines that a command covers if it changes agents and names none.
func (s *Set) acting() []*machine {
	if s.chosen == nil {
		return s.all[:1]
	}
	return s.chosen
}

// route returns the parts of a call that has a name or agents, as its scope says.
func (s *Set) route(scope api.Scope, name string, agents []string) ([]part, error) {
	switch {
	case scope == api.SomeAgents:
		return s.split(agents, nil)
	case scope == api.OneMachine && len(s.chosen) > 1:
		return nil, api.Errorf(api.ExitUsage, "this is for one machine at a time; give --machine just one")
	}
	return s.split([]string{name}, nil)
}

// find splits an address. A plain name is on the one machine of --machine, or else on this one.
func (s *Set) find(address string) (m *machine, name string, err error) {
	name, where, isPlaced := strings.Cut(address, "@")
	m = s.all[0]
	switch {
	case isPlaced:
		m, err = s.machine(where)
	case len(s.chosen) == 1:
		m = s.chosen[0]
	}
	if err == nil && !slices.Contains(s.looking(), m) {
		err = api.Errorf(api.ExitUsage,
			"%.80s is on %s, which --machine leaves out; name another agent, or leave out --machine", address, m.Name)
	}
	return m, name, err
}

// part is one machine's share of a command.
type part struct {
	*machine
	agents []string
}

// split groups agents by machine, in the order given. If there are no addresses, it returns
// a part without agents for each of the fallback machines.
func (s *Set) split(addresses []string, fallback []*machine) (parts []part, _ error) {
	for _, address := range addresses {
		m, name, err := s.find(address)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(parts, func(p part) bool { return p.machine == m })
		if at < 0 {
			at, parts = len(parts), append(parts, part{machine: m})
		}
		parts[at].agents = append(parts[at].agents, name)
	}
	if len(addresses) == 0 {
		for _, m := range fallback {
			parts = append(parts, part{m, addresses})
		}
	}
	return parts, nil
}

// parallel does every part at once, so that the slowest machine is the whole cost.
func parallel[Result any](parts []part, do func(part) (Result, error)) ([]Result, error) {
	results, errs := make([]Result, len(parts)), make([]error, len(parts))
	if len(parts) == 1 {
		results[0], errs[0] = do(parts[0])
		return results, errs[0]
	}
	var wg sync.WaitGroup
	for i, p := range parts {
		wg.Go(func() { results[i], errs[i] = do(p) })
	}
	wg.Wait()
	return results, errors.Join(errs...)
}

// gather splits the addresses, does the parts side by side, and joins their rows.
func gather[Row any](s *Set, addresses []string, fallback []*machine, do func(part) ([]Row, error)) ([]Row, error) {
	parts, err := s.split(addresses, fallback)
	if err != nil {
		return nil, err
	}
	results, err := parallel(parts, do)
	return api.JoinRows(results), err
}

// path returns a folder as a machine is to take it. The user's shell has put this machine's
// home in the place of ~, which for another machine is put back, unless the path starts with //.
func (m *machine) path(given string) (string, error) {
	if m.far != nil {
		below, isInHome := files.Under(m.home, given)
		if isInHome && filepath.IsAbs(given) && !strings.HasPrefix(given, "//") {
			return filepath.Join("~", below), nil
		}
		return given, nil
	}
	dir, err := os.Getwd()
	if path := files.Resolve(given, dir, m.home); path == "" || filepath.IsAbs(path) {
		return path, nil
	}
	return "", fmt.Errorf("cannot tell where %s is: %w", given, err)
}
