package machines

import (
	"cmp"
	"context"
	"slices"

	"ca/internal/api"
	"ca/internal/names"
	"ca/internal/state"
)

// Which agents there are. These return addresses.

func (m *machine) addresses(agents []string) []string {
	if m.far == nil {
		return agents
	}
	all := slices.Clone(agents)
	for i, name := range all {
		all[i] = api.Address(name, m.name)
	}
	return all
}

// Known implements api.Fleet. With no names it covers the machines that a command acts on. A
// silent machine is taken at the user's word, so that each verb can say what that means for it.
func (f *Fleet) Known(wanted ...string) ([]string, error) {
	return gather(f, wanted, f.acting(), func(p part) ([]string, error) {
		known, err := p.Known(p.agents...)
		if _, isSilent := asUnreachable(err); isSilent && len(p.agents) > 0 {
			known, err = nil, nil
			for _, name := range p.agents {
				if err = cmp.Or(err, api.WithCode(api.ExitUsage, names.Check(name))); !slices.Contains(known, name) {
					known = append(known, name)
				}
			}
		}
		return p.addresses(known), err
	})
}

// Neighbours checks an address, and returns its name and those of the agents on its machine.
func (f *Fleet) Neighbours(address string) (name string, known []string, _ error) {
	m, name, err := f.find(address)
	if err = cmp.Or(err, api.WithCode(api.ExitUsage, names.Check(name))); err == nil {
		known, _ = m.Known()
	}
	return name, known, err
}

// Remembered returns this machine's agents, and those that the others had when they were last
// listed. It connects to nothing.
func (f *Fleet) Remembered() (all []string) {
	for _, m := range f.looking() {
		if m.far == nil {
			known, _ := m.Known()
			all = append(all, known...)
			continue
		}
		for _, a := range m.far.Remembered() {
			all = append(all, api.Address(a.Name, m.name))
		}
	}
	return all
}

// Running implements api.Fleet, for the machines that a command acts on.
func (f *Fleet) Running(ctx context.Context) ([]string, error) { return f.running(ctx, f.acting()) }

// RunningAnywhere is Running for a command that only looks.
func (f *Fleet) RunningAnywhere(ctx context.Context) ([]string, error) {
	return f.running(ctx, f.looking())
}

func (f *Fleet) running(ctx context.Context, on []*machine) ([]string, error) {
	return gather(f, nil, on, func(p part) ([]string, error) {
		running, err := p.Running(ctx)
		return p.addresses(running), err
	})
}

// unknown lists the agents of a machine that does not answer: those named, or else those that
// it was last known to have.
func (p part) unknown(reason string) []api.Agent {
	last, rows := p.far.Remembered(), []api.Agent{}
	if len(p.agents) > 0 {
		named := make([]state.PeerAgent, len(p.agents))
		for i, name := range p.agents {
			named[i].Name = name
			if at := slices.IndexFunc(last, func(a state.PeerAgent) bool { return a.Name == name }); at >= 0 {
				named[i] = last[at]
			}
		}
		last = named
	}
	for _, a := range last {
		rows = append(rows, api.Agent{
			Name: a.Name, Machine: p.name, State: api.Unknown, Reason: reason, Program: a.Program, Pin: api.OrNull(a.Pin), Workspace: a.Workspace, Cwd: a.Workspace,
		})
	}
	return rows
}
