package supervisor

import (
	"context"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
)

// startSize is how much of a reply or an error a listing has, in characters.
const startSize = 200

// addWork fills in what an agent has done, and what it asks.
func (s *Supervisor) addWork(row *api.Agent, a *fleet.Agent) {
	turn := a.LastTurn(false)
	row.Outcome, row.Result, row.Unread = turn.Outcome, api.OrNull(turn.ID), s.fleet.Unread(a, turn)
	row.LastReply, row.LastError = api.OrNull(render.Start(turn.Reply.Text, startSize)), api.OrNull(render.Start(turn.Error, startSize))
	if request, asks := a.Request(); asks {
		row.Request = &request.Request
	}
}

// rows describes the agents. What is in a folder that does not answer is left out.
func (s *Supervisor) rows(snap *fleet.Snapshot, memory fleet.Memory, opts ListOptions) []api.Agent {
	agents := make([]*fleet.Agent, len(snap.Agents))
	for i := range snap.Agents {
		agents[i] = &snap.Agents[i]
	}
	bare := func(a *fleet.Agent) api.Agent { return listed(a, memory) }
	rows := files.Each(agents, files.Patience, func(a *fleet.Agent) api.Agent {
		row := bare(a)
		if opts.Work {
			s.addWork(&row, a)
		}
		if opts.Titles {
			row.Title = a.Title()
		}
		return row
	}, bare)
	if opts.Titles {
		// A workspace may be on a drive that hangs, which must not cost the rest.
		branch := func(a *fleet.Agent) string { return branchIn(s.workingTree(a.Cwd())) }
		for i, name := range files.Each(agents, files.Patience, branch, func(*fleet.Agent) string { return "" }) {
			rows[i].Branch = api.OrNull(name)
		}
	}
	return append([]api.Agent{}, rows...)
}

// MarkRead notes that the user has seen the result with that id.
func (s *Supervisor) MarkRead(name, result string) error { return s.fleet.MarkRead(name, result) }

// markRead is for a command that has shown the user how a turn ended, and that a
// failure to note it must not fail.
func (s *Supervisor) markRead(name string, turn program.Turn) {
	s.fleet.Debug.Error(name, "marking its result as read", s.MarkRead(name, turn.ID))
}

// markCutShort is for a command by which the user may have ended the turn. That is
// no news to them.
func (s *Supervisor) markCutShort(a *fleet.Agent) {
	if turn := a.LastTurn(false); turn.Outcome == api.TurnInterrupted {
		s.markRead(a.Name, turn)
	}
}

// Running returns the agents that run or are starting. If an agent is asking, it is
// left out, since it cannot wait for itself.
func (s *Supervisor) Running(ctx context.Context) (running []string, _ error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{})
	if err != nil {
		return nil, err
	}
	for i := range snap.Agents {
		if a := &snap.Agents[i]; a.Running() && !runsUnder(a, snap.Table) {
			running = append(running, a.Name)
		}
	}
	return running, snap.TmuxErr
}
