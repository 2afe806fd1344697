package report

import (
	"context"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
)

// Events visits the journal's entries for the agents, or for all if none are
// named, from the given time. With Follow it goes on until ctx ends.
func (rp *Report) Events(ctx context.Context, agents []string, how api.Reading, visit func(api.Entry)) {
	renames := rp.Journal.Renames()
	wanted := func(e journal.Entry) {
		isNamed := slices.Contains(agents, e.Agent) || slices.Contains(agents, renames.AgentOf(e))
		if (len(agents) == 0 || isNamed) && !e.Time.Before(how.Since) {
			visit(e)
		}
	}
	reader := rp.Journal.Reader()
	defer reader.Close()
	adopted := map[string]api.State{}
	var looked time.Time
	_ = rp.Clock.Until(ctx, timing.Lines, func() (bool, error) {
		reader.Next(wanted)
		if how.Follow && rp.Clock.Since(looked) > time.Second {
			rp.watchAdopted(ctx, agents, adopted, wanted)
			looked = rp.Clock.Now()
		}
		return !how.Follow, nil
	})
}

// watchAdopted reports the state changes of programs in shell panes, which have
// no host to journal them.
func (rp *Report) watchAdopted(ctx context.Context, agents []string, last map[string]api.State, visit func(api.Entry)) {
	if len(agents) == 0 {
		agents = nil
	}
	snap, err := rp.Observe(ctx, fleet.Scope{Names: agents})
	if err != nil {
		return
	}
	for _, a := range snap.Agents {
		previous, watched := last[a.Name]
		if watched && !a.Hosted() && a.State != previous {
			e := journal.Entry{Time: rp.Clock.Now().UTC(), Agent: a.Name, Kind: journal.State}
			e.Session, e.State, e.Evidence = a.Session(), string(a.State), a.Reason
			visit(e)
		}
		last[a.Name] = a.State
		if a.Hosted() || a.Live == nil {
			delete(last, a.Name)
		}
	}
}
