package machines

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/names"
	"ca/internal/state"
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

// What is remembered of another machine's agents, so that they are still listed when it is silent.

// rememberAll replaces the memory with a whole listing.
func (m *machine) rememberAll(agents []api.Agent) {
	var all []state.PeerAgent
	for _, a := range agents {
		all = append(all, state.PeerAgent{Name: a.Name, Program: a.Program, Pin: string(a.Pin), Workspace: a.Workspace})
	}
	m.far.Remember(func([]state.PeerAgent) []state.PeerAgent { return all })
}

// remember notes the agents that a result or an item shows to exist, or to be gone. name is the
// agent that the call was for.
func (m *machine) remember(verb, name string, result any) {
	if m.far == nil {
		return
	}
	switch r := result.(type) {
	case api.Item:
		m.remember(verb, name, r.Outcomes)
		if r.Sent != nil {
			m.remember(verb, name, *r.Sent)
		}
	case []api.Outcome:
		for _, o := range r {
			m.remember(verb, name, o)
		}
	case api.Outcome:
		if verb != api.RenameVerb.Name {
			name = r.Name
		}
		if r.Err == nil {
			m.replace(name, state.PeerAgent{Name: r.Name, Pin: r.Session, Workspace: r.Workspace})
		}
	case api.Sent:
		m.replace(name, state.PeerAgent{Name: name, Pin: r.Session})
	case api.Forgotten:
		m.replace(name, state.PeerAgent{})
	}
}

// replace puts an agent in the place of the one named, and keeps the old details that it lacks.
// An agent with no name only removes.
func (m *machine) replace(name string, now state.PeerAgent) {
	m.far.Remember(func(all []state.PeerAgent) []state.PeerAgent {
		old := recall(all, name)
		all = slices.DeleteFunc(all, func(a state.PeerAgent) bool { return a.Name == name || a.Name == now.Name })
		if now.Name == "" {
			return all
		}
		now.Program = old.Program
		now.Pin, now.Workspace = cmp.Or(now.Pin, old.Pin), cmp.Or(now.Workspace, old.Workspace)
		all = append(all, now)
		slices.SortFunc(all, func(a, b state.PeerAgent) int { return strings.Compare(a.Name, b.Name) })
		return all
	})
}

func recall(all []state.PeerAgent, name string) state.PeerAgent {
	if at := slices.IndexFunc(all, func(a state.PeerAgent) bool { return a.Name == name }); at >= 0 {
		return all[at]
	}
	return state.PeerAgent{Name: name}
}

// unknown lists the agents of a machine that does not answer: those named, or else those that
// it was last known to have.
func (p part) unknown(reason string) []api.Agent {
	last, rows := p.far.Remembered(), []api.Agent{}
	if len(p.agents) > 0 {
		named := make([]state.PeerAgent, len(p.agents))
		for i, name := range p.agents {
			named[i] = recall(last, name)
		}
		last = named
	}
	for _, a := range last {
		rows = append(rows, api.Agent{
			Name: a.Name, Machine: p.Name, State: api.Unknown, Reason: reason,
			Program: a.Program, Pin: api.OrNull(a.Pin), Workspace: a.Workspace, Cwd: a.Workspace,
		})
	}
	return rows
}
