// Package report only looks: it lists agents, and reads their conversations and the journal.
package report

import (
	"context"
	"errors"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/recipe"
	"ca/internal/render"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
	"ca/supervisor/internal/worktree"
)

// Report looks at one fleet.
type Report struct{ *core.Core }

// New returns the report on a fleet.
func New(c *core.Core) *Report { return &Report{c} }

// List returns every agent. If tmux does not answer they are all unknown, and
// come with the error. A lost socket is an answer, so it is only pointed out.
func (rp *Report) List(ctx context.Context, opts api.ListOptions) (api.Listing, error) {
	scope := fleet.Scope{WithRequests: opts.Work}
	if len(opts.Agents) > 0 {
		scope.Names = opts.Agents
	}
	snap, err := rp.Observe(ctx, scope)
	if err != nil {
		return api.Listing{}, err
	}
	var memory fleet.Memory
	if opts.Memory {
		memory = snap.Memory()
	}
	listing := api.Listing{Agents: rp.rows(snap, memory, opts)}
	incomplete := snap.ListErr
	if snap.Lost != nil {
		incomplete = errors.Join(incomplete, snap.Lost)
	}
	if incomplete != nil {
		listing.Incomplete = incomplete.Error()
	}
	return listing, unlessLost(snap.TmuxErr)
}

// Running returns the agents that run or are starting. It leaves out the one whose
// tool runs this command, since that cannot wait for itself.
func (rp *Report) Running(ctx context.Context) (running []string, _ error) {
	snap, err := rp.Observe(ctx, fleet.Scope{})
	if err != nil {
		return nil, err
	}
	for _, a := range snap.Agents {
		if a.Running() && !core.RunsUnder(a, snap.Table) {
			running = append(running, a.Name)
		}
	}
	return running, snap.TmuxErr
}

func unlessLost(err error) error {
	if _, isLost := errors.AsType[*fleet.LostServer](err); isLost {
		return nil
	}
	return err
}

// Preview returns the text in an agent's pane.
func (rp *Report) Preview(ctx context.Context, pane string) (string, error) {
	screens, err := rp.Tmux.Screens(ctx, pane)
	return screens[pane].Text, err
}

// startSize is how much of a reply or an error a listing has, in characters.
const startSize = 200

// addWork fills in what an agent has done, and what it asks.
func (rp *Report) addWork(row *api.Agent, a *fleet.Agent) {
	turn := a.LastTurn(false)
	row.Outcome, row.Result, row.Unread = turn.Outcome, api.OrNull(turn.ID), rp.Unread(a, turn)
	row.LastReply = api.OrNull(render.Start(turn.Reply.Text, startSize))
	row.LastError = api.OrNull(render.Start(turn.Error, startSize))
	request, asks := a.Request()
	// What a request is short of may be only a record that is about to be written.
	isEarly := asks && request.Unlogged && rp.Clock.Since(a.Live.Pane.Output) < timing.Lag.Limit
	if asks && (!isEarly || !request.Answerable) {
		row.Request = &request.Request
	}
}

// rows describes the agents. What is in a folder that does not answer is left out.
func (rp *Report) rows(snap *fleet.Snapshot, memory fleet.Memory, opts api.ListOptions) []api.Agent {
	agents, holds := snap.Agents, rp.Holds()
	bare := func(a *fleet.Agent) api.Agent { return listed(a, memory) }
	rows := files.Each(agents, files.Patience, func(a *fleet.Agent) api.Agent {
		row := bare(a)
		row.Holds = holds.Of(a)
		rp.KeepView(a)
		if opts.Work {
			rp.addWork(&row, a)
		}
		if opts.Titles {
			row.Title = a.Title()
		}
		return row
	}, bare)
	if opts.Titles {
		// A workspace may be on a drive that hangs, which must not cost the rest.
		home := files.Real(rp.Config.Home)
		branch := func(a *fleet.Agent) string {
			if a.Live != nil && a.Live.Dir != "" {
				// The program has resolved its symlinks.
				return worktree.BranchIn(worktree.Above(a.Live.Dir, home))
			}
			return worktree.BranchIn(worktree.Above(files.Real(a.Cwd()), home))
		}
		for i, name := range files.Each(agents, files.Patience, branch, func(*fleet.Agent) string { return "" }) {
			rows[i].Branch = api.OrNull(name)
		}
	}
	return append([]api.Agent{}, rows...)
}

func listed(a *fleet.Agent, memory fleet.Memory) api.Agent {
	row := api.Agent{
		Name: a.Name, Program: string(a.Home.Kind), State: a.State, Reason: a.Reason, Since: a.Since,
		Session: api.OrNull(a.SessionInPane()), Pin: api.OrNull(a.Pin), BadPin: a.PinErr != nil,
		Workspace: a.Workspace, Cwd: a.Cwd(), Hosted: a.Hosted(), RSS: memory.Of(a.Live), Holds: []api.Hold{},
	}
	if a.Live != nil {
		row.PID, row.Version = &a.Live.Inner().PID, api.OrNull(a.Live.Version)
	}
	if settings := a.Settings(); settings != nil {
		panel := a.Home.Panel
		row.Permission, row.Model = api.OrNull(panel.Word(panel.Usual.With(settings))), api.OrNull(settings[recipe.Model])
	}
	if a.Host != nil {
		row.HostRSS = memory[a.Host.PID]
	}
	if !a.LastActivity.IsZero() {
		row.LastActivity = &a.LastActivity
	}
	if pane, running := a.Pane(); running {
		row.Pane = api.OrNull(pane.ID)
	}
	return row
}
