package fleet

import (
	"errors"
	"slices"

	"ca/internal/journal"
	"ca/internal/state"
	"ca/resolver"
)

// Choose returns the session for an agent that has no pin, and the reason.
func (f *Fleet) Choose(a *Agent, home Home) (session, reason string, err error) {
	described, err := f.forResolver(a)
	if err != nil {
		return "", "", err
	}
	return home.Pins.Choose(described)
}

// Rank lists an agent's sessions, in the order that Choose would take them.
func (f *Fleet) Rank(a *Agent) ([]resolver.Candidate, error) {
	described, err := f.forResolver(a)
	if err != nil {
		return nil, err
	}
	return a.Home.Pins.Rank(described)
}

func (f *Fleet) forResolver(a *Agent) (resolver.Agent, error) {
	former := slices.Clone(a.Record.Former)
	if a.Record.Real != "" && a.Record.Workspace == a.Workspace {
		former = append(former, a.Record.Real)
	}
	excluded, err := f.spokenFor(a.Name)
	return resolver.Agent{Name: a.Name, Workspace: a.Workspace, Former: former, Excluded: excluded}, err
}

// spokenFor returns the sessions that were retired, or were ever another agent's.
func (f *Fleet) spokenFor(name string) (map[string]string, error) {
	excluded := map[string]string{}
	note := func(agent string, past state.Past) {
		if agent != name {
			excluded[past.Session] = "once " + agent + "'s"
		} else if past.Retired {
			excluded[past.Session] = "retired"
		}
	}
	// Hosts of the first release keep no history, but they journal each pin.
	entries := f.Journal.Reader()
	defer entries.Close()
	entries.Next(func(e journal.Entry) {
		if e.Kind == journal.Pin || e.Kind == journal.Forget {
			note(e.Agent, state.Past{Session: e.Session})
			note(e.Agent, state.Past{Session: e.Previous})
		}
	})
	agents, err := f.State.WithHistory()
	for _, agent := range agents {
		history, readErr := f.State.History(agent)
		err = errors.Join(err, readErr)
		for _, past := range history {
			note(agent, past)
		}
	}
	return excluded, err
}
