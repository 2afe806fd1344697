package machines

import (
	"cmp"
	"context"
	"slices"

	"ca/internal/api"
	"ca/internal/names"
)

// Which agents there are. These return addresses.

func (m *machine) addresses(agents []string) []string {
	for i, name := range agents {
		agents[i] = api.Address(name, m.Name)
	}
	return agents
}

func (m *machine) known(wanted ...string) ([]string, error) {
	return ask(context.Background(), m, api.KnownVerb.For(wanted...))
}

// Known checks that each address is an agent's, and drops repeats. With none it returns the agents
// of the machines that a command acts on. A silent machine is assumed to have the agents named,
// so that each verb can say what the silence means for it.
func (s *Set) Known(wanted ...string) ([]string, error) {
	return gather(s, wanted, s.acting(), func(p part) ([]string, error) {
		known, err := p.known(p.agents...)
		if _, isSilent := asUnreachable(err); isSilent && len(p.agents) > 0 {
			known, err = nil, nil
			for _, name := range p.agents {
				err = cmp.Or(err, api.WithCode(api.ExitUsage, names.Check(name)))
				if !slices.Contains(known, name) {
					known = append(known, name)
				}
			}
		}
		return p.addresses(known), err
	})
}

// Neighbours checks an address, and returns its name and those of the agents on its machine.
func (s *Set) Neighbours(address string) (name string, known []string, _ error) {
	m, name, err := s.find(address)
	err = cmp.Or(err, api.WithCode(api.ExitUsage, names.Check(name)))
	if err == nil {
		known, _ = m.known()
	}
	return name, known, err
}

// Remembered returns this machine's agents, and those that the others were last known to have.
// It connects to nothing.
func (s *Set) Remembered() (all []string) {
	for _, m := range s.looking() {
		if m.far == nil {
			known, _ := m.known()
			all = append(all, known...)
			continue
		}
		for _, a := range m.far.Remembered() {
			all = append(all, api.Address(a.Name, m.Name))
		}
	}
	return all
}

// Running returns the agents that run, on the machines that a command acts on.
func (s *Set) Running(ctx context.Context) ([]string, error) { return s.running(ctx, s.acting()) }

// RunningAnywhere is Running for a command that only looks.
func (s *Set) RunningAnywhere(ctx context.Context) ([]string, error) {
	return s.running(ctx, s.looking())
}

func (s *Set) running(ctx context.Context, on []*machine) ([]string, error) {
	return gather(s, nil, on, func(p part) ([]string, error) {
		running, err := ask(ctx, p.machine, api.RunningVerb.For())
		return p.addresses(running), err
	})
}
