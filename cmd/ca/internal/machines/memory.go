package machines

import (
	"cmp"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/state"
)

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
