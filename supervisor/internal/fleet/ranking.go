package fleet

import (
	"slices"

	"ca/resolver"
)

// Choose returns the session for an agent that has no pin, and the reason.
func (f *Fleet) Choose(a *Agent, home Home) (session, reason string, err error) {
	described, err := f.forRanking(a)
	if err != nil {
		return "", "", err
	}
	return home.Pins.Choose(described)
}

// Rank lists an agent's sessions, in the order that Choose would take them.
func (f *Fleet) Rank(a *Agent) ([]resolver.Candidate, error) {
	described, err := f.forRanking(a)
	if err != nil {
		return nil, err
	}
	return a.Home.Pins.Rank(described)
}

// ForResolver returns what the resolver needs to know of the agent.
func (a *Agent) ForResolver() resolver.Agent {
	former := slices.Concat(a.Record.Former, a.Record.Left)
	if a.Record.Real != "" && a.Record.Workspace == a.Workspace {
		former = append(former, a.Record.Real)
	}
	return resolver.Agent{Name: a.Name, Workspace: a.Workspace, Former: former, Present: []string{a.Pin, a.Session()}}
}

func (f *Fleet) forRanking(a *Agent) (resolver.Agent, error) {
	past, err := resolver.ReadPast(f.State, f.Journal)
	described := a.ForResolver()
	described.Excluded = past.ExcludedFor(a.Name)
	return described, err
}
