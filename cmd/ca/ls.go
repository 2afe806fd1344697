package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) lsCommand() *cobra.Command {
	var summary bool
	cmd := &cobra.Command{
		Use:               "ls [agent...]",
		Short:             "List the agents and what each is doing",
		ValidArgsFunction: a.completeAgents(many),
		PreRun:            func(*cobra.Command, []string) { a.routine = summary },
		RunE: a.loaded(func(cmd *cobra.Command, agents []string) (err error) {
			if len(agents) > 0 {
				agents, err = a.fleet.Known(agents...)
				if err != nil {
					return err
				}
			}
			return a.list(cmd.Context(), agents, summary)
		}),
	}
	cmd.Flags().BoolVar(&summary, "summary", false, "print one line, for tmux's status bar")
	return a.withJSON(cmd)
}

func (a *app) list(ctx context.Context, wanted []string, summary bool) error {
	how := api.ListOptions{Agents: wanted, Memory: a.json || !summary, Titles: a.json, Work: true}
	listing, err := a.fleet.List(ctx, how)
	if listing.Incomplete != "" {
		a.say(render.Indent("ca: ", listing.Incomplete))
	}
	switch agents := listing.Agents; {
	case agents == nil:
	case a.json:
		err = errors.Join(a.printJSON(agents), err)
	case summary:
		a.println("%s", view.Summary(view.Addressed(agents), true))
	case len(agents) == 0 && listing.Incomplete != "":
	case len(agents) == 0:
		a.say("no agents yet; make one with `ca <name>`")
	default:
		view.SortByRank(agents)
		fmt.Fprint(a.out, a.paint.Table(a.listTable(agents)))
		if memory := view.Memory(agents); memory != "" {
			a.println("total memory: %s", memory)
		}
		for _, line := range view.Holds(agents) {
			a.say(line)
		}
		if down := view.NeedResume(agents); down > 0 {
			a.say(fmt.Sprintf("%d should be running: run %s", down, view.ResumeCommand(agents)))
		}
	}
	return err
}

// listTable drops columns until the start of each agent's news fits, and then gives
// the news what room is left.
func (a *app) listTable(agents []api.Agent) (header []string, rows [][]string) {
	const leastNews, mostNews = 12, 80
	setNews := func(width int) {
		for i, row := range rows {
			row[len(row)-1] = render.Clip(view.News(agents[i]), width)
		}
	}
	header, rows = []string{"AGENT", "STATE", "SESSION", "ACTIVE", "MEMORY", "FOLDER", "LATEST"}, a.listRows(agents)
	if slices.ContainsFunc(agents, api.Agent.AllowsAll) {
		at := len(header) - 1
		header = slices.Insert(header, at, view.AllowHeading)
		for i, agent := range agents {
			rows[i] = slices.Insert(rows[i], at, view.Allow(agent))
		}
	}
	setNews(leastNews)
	header, rows = render.Fit(header, rows, a.width(), "FOLDER", "MEMORY", "SESSION", "ACTIVE", "LATEST")
	if !slices.Contains(header, "LATEST") {
		return header, rows
	}
	setNews(0)
	if a.width() == 0 {
		setNews(mostNews)
	} else {
		setNews(min(a.width()-render.Width(header, rows)+len("LATEST"), mostNews))
	}
	return header, rows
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
		active := render.Ago(agent.Active())
		if agent.Reason == api.NoAnswer {
			active = ""
		}
		memory, folder := render.Bytes(agent.Memory()), a.folder(agent.Cwd, agent.Machine)
		rows = append(rows, []string{agent.Address(), view.State(agent), session, active, memory, folder, ""})
	}
	return rows
}
