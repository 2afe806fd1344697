package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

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
	listing, err := a.fleet.List(ctx, api.ListOptions{Memory: a.json || !summary})
	if listing.Incomplete != "" {
		a.say("ca: " + listing.Incomplete)
	}
	switch agents := listing.Agents; {
	case agents == nil:
	case a.json:
		err = errors.Join(a.printJSON(agents), err)
	case summary:
		a.println("%s", view.Summary(agents))
	case len(agents) == 0:
		a.say("no agents yet; make one with `ca <name>`")
	default:
		fmt.Fprint(a.out, a.paint.Table([]string{"AGENT", "STATE", "SESSION", "ACTIVE", "MEMORY", "FOLDER"}, a.listRows(agents)))
	}
	return err
}

func (a *app) listRows(agents []api.Agent) (rows [][]string) {
	for _, agent := range agents {
		session, shown := render.Short(string(agent.Pin)), render.Short(string(agent.Session))
		switch {
		case agent.BadPin:
			session = shown + " (bad pin)"
		case agent.PID != nil && agent.Session != agent.Pin:
			session = fmt.Sprintf("%s (pin %s)", shown, session)
		}
		rows = append(rows, []string{agent.Name, view.State(agent), session, render.Ago(agent.Active()), render.Bytes(agent.RSS), render.Tilde(agent.Cwd, a.cfg.Home)})
	}
	return rows
}
