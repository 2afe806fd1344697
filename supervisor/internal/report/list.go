// Package report only looks: it lists agents, and reads their conversations and the journal.
package report

import (
	"context"
	"errors"

	"ca/internal/api"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
)

// Report looks at one fleet.
type Report struct{ *core.Core }

// New returns one.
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
	texts, err := rp.Tmux.Capture(ctx, pane)
	return texts[pane], err
}
