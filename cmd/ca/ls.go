package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/fleet"
	"ca/internal/render"
	"ca/internal/view"
)

type agentReport struct {
	Name         string      `json:"name"`
	State        fleet.State `json:"state"`
	Session      *string     `json:"session"`
	Pin          *string     `json:"pin"`
	PID          *int        `json:"pid"`
	Workspace    string      `json:"workspace"`
	Hosted       bool        `json:"hosted"`
	RSS          uint64      `json:"rss_bytes"`
	LastActivity *time.Time  `json:"last_activity"`
}

func reportAgent(a *fleet.Agent, memory fleet.Memory) agentReport {
	r := agentReport{a.Name, a.State, orNull(a.Session()), orNull(a.Pin), nil, a.Workspace, a.Hosted(), memory.Of(a.Live), orNull(a.LastActivity)}
	if a.Live != nil {
		r.PID = &a.Live.Inner().PID
	}
	return r
}

func (a *app) lsCommand() *cobra.Command {
	var summary bool
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the agents and what each is doing",
		Args:  cobra.NoArgs,
		RunE:  a.loaded(func(cmd *cobra.Command, _ []string) error { return a.list(cmd.Context(), summary) }),
	}
	cmd.Flags().BoolVar(&summary, "summary", false, "print one line, for tmux's status bar")
	return a.withJSON(cmd)
}

func (a *app) list(ctx context.Context, summary bool) error {
	_, snap, err := a.observe(ctx, fleet.Scope{})
	if err != nil {
		return err
	}
	if snap.ListErr != nil {
		a.say("ca: " + snap.ListErr.Error())
	}
	switch {
	case a.json:
		memory := snap.Memory()
		reports := make([]agentReport, len(snap.Agents))
		for i := range snap.Agents {
			reports[i] = reportAgent(&snap.Agents[i], memory)
		}
		err = printJSON(reports)
	case summary:
		a.println("%s", view.Summary(snap.Agents))
	case len(snap.Agents) == 0:
		a.say("no agents yet; make one with `ca <name>`")
	default:
		fmt.Print(a.paint.Table([]string{"AGENT", "STATE", "SESSION", "ACTIVE", "MEMORY", "WORKSPACE"}, a.listRows(snap)))
	}
	return errors.Join(err, snap.TmuxErr)
}

func (a *app) listRows(snap *fleet.Snapshot) (rows [][]string) {
	memory := snap.Memory()
	for i := range snap.Agents {
		agent := &snap.Agents[i]
		session := render.Short(agent.Pin)
		switch shown := agent.Session(); {
		case agent.PinErr != nil:
			session = render.Short(shown) + " (bad pin)"
		case agent.Live != nil && shown != agent.Pin:
			session = fmt.Sprintf("%s (pin %s)", render.Short(shown), session)
		}
		rows = append(rows, []string{agent.Name, view.State(agent), session, render.Ago(agent.LastActivity), render.Bytes(memory.Of(agent.Live)), render.Tilde(agent.Workspace, a.cfg.Home)})
	}
	return rows
}
