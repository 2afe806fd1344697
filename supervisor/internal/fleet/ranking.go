package fleet

import (
	"slices"

	"ca/internal/pins"
	"ca/internal/state"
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
func (f *Fleet) Rank(a *Agent) ([]pins.Candidate, error) {
	described, err := f.forRanking(a)
	if err != nil {
		return nil, err
	}
	return a.Home.Pins.Rank(described)
}

func (a *Agent) forPins() pins.Agent {
	former := slices.Concat(a.Record.Former, a.Record.Left)
	if a.Record.Real != "" && a.Record.Workspace == a.Workspace {
		former = append(former, a.Record.Real)
	}
	return pins.Agent{Name: a.Name, Workspace: a.Workspace, Former: former}
}

// forRanking excludes the sessions that were retired, or were ever another agent's.
func (f *Fleet) forRanking(a *Agent) (pins.Agent, error) {
	described := a.forPins()
	described.Excluded = map[string]string{}
	return described, f.eachPast(func(agent string, past state.Past) {
		if agent != a.Name {
			described.Excluded[past.Session] = "once " + agent + "'s"
		} else if past.Retired {
			described.Excluded[past.Session] = "retired"
		}
	})
}
