package supervisor

import (
	"context"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/supervisor/internal/fleet"
)

// Events visits the journal's entries for the agents, or for all if none are
// named, from the given time. With follow it goes on until ctx ends.
func (s *Supervisor) Events(ctx context.Context, agents []string, since time.Time, follow bool, visit func(Entry)) {
	renames := s.fleet.Journal.Renames()
	wanted := func(e journal.Entry) {
		isNamed := slices.Contains(agents, e.Agent) || slices.Contains(agents, renames.AgentOf(e))
		if (len(agents) == 0 || isNamed) && !e.Time.Before(since) {
			visit(e)
		}
	}
	reader := s.fleet.Journal.Reader()
	defer reader.Close()
	adopted := map[string]api.State{}
	for nextLook := time.Now(); ; {
		if reader.Next(wanted); !follow || sleep(ctx, 100*time.Millisecond) != nil {
			return
		}
		if time.Now().After(nextLook) {
			s.watchAdopted(ctx, agents, adopted, wanted)
			nextLook = time.Now().Add(time.Second)
		}
	}
}

// watchAdopted reports the state changes of programs in shell panes, which have
// no host to journal them.
func (s *Supervisor) watchAdopted(ctx context.Context, agents []string, last map[string]api.State, visit func(Entry)) {
	if len(agents) == 0 {
		agents = nil
	}
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: agents})
	if err != nil {
		return
	}
	for i := range snap.Agents {
		a := &snap.Agents[i]
		previous, watched := last[a.Name]
		if watched && !a.Hosted() && a.State != previous {
			visit(journal.Entry{Time: time.Now().UTC(), Agent: a.Name, Kind: journal.State, Session: a.Session(), State: string(a.State), Evidence: a.Reason})
		}
		last[a.Name] = a.State
		if a.Hosted() || a.Live == nil {
			delete(last, a.Name)
		}
	}
}
