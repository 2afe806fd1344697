package fleet

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"ca/internal/journal"
	"ca/internal/state"
)

// eachPast visits every session that has been an agent's pin, some more than once.
func (f *Fleet) eachPast(visit func(agent string, past state.Past)) error {
	// Hosts of the first release keep no history, but they journal each pin.
	entries, renames := f.Journal.Reader(), f.Journal.Renames()
	defer entries.Close()
	entries.Next(func(e journal.Entry) {
		if e.Kind == journal.Pin || e.Kind == journal.Forget {
			visit(renames.AgentOf(e), state.Past{Session: e.Session})
			visit(renames.AgentOf(e), state.Past{Session: e.Previous})
		}
	})
	agents, err := f.State.WithHistory()
	for _, agent := range agents {
		history, readErr := f.State.History(agent)
		err = errors.Join(err, readErr)
		for _, past := range history {
			visit(agent, past)
		}
	}
	return err
}

// SessionsOf returns each agent's present and past sessions that have been active
// since a time, oldest first. Besides its pins, they are those in its workspace that
// no other agent or app has had, as from before ca.
func (f *Fleet) SessionsOf(agents []Agent, since time.Time) (map[string][]string, error) {
	own, taken := map[string][]string{}, map[string]bool{}
	take := func(agent, session string) { own[agent], taken[session] = append(own[agent], session), true }
	errs := []error{f.eachPast(func(agent string, past state.Past) { take(agent, past.Session) })}
	for i := range agents {
		take(agents[i].Name, agents[i].Pin)
		take(agents[i].Name, agents[i].Session())
	}
	for i := range agents {
		a := &agents[i]
		inFolder, err := a.Home.Pins.Unclaimed(a.forPins())
		errs = append(errs, err)
		for _, id := range inFolder {
			if !taken[id] {
				take(a.Name, id)
			}
		}
		own[a.Name] = a.oldestFirst(own[a.Name], since)
	}
	return own, errors.Join(errs...)
}

func (a *Agent) oldestFirst(ids []string, since time.Time) (sorted []string) {
	active := map[string]time.Time{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if sessions := a.Home.Sessions(); sessions.Has(id) {
			// One that cannot be read is kept, so that the reader says so.
			if active[id] = sessions.LastActivity(id); active[id].IsZero() || !active[id].Before(since) {
				sorted = append(sorted, id)
			}
		}
	}
	slices.SortFunc(sorted, func(x, y string) int { return cmp.Or(active[x].Compare(active[y]), cmp.Compare(x, y)) })
	return sorted
}
