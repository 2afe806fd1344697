package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) sessionsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "sessions <agent>",
		Short:             "List an agent's sessions, ranked",
		Long:              "List the sessions recorded in an agent's workspace, in the order that a start with no pin would choose them.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			sessions, err := machines.Do(cmd.Context(), a.fleet, api.SessionsVerb.For(args[0]))
			return a.report(sessions, err, func() { a.printSessions(args[0], sessions) })
		}),
	})
}

func (a *app) printSessions(agent string, sessions []api.Session) {
	if len(sessions) == 0 {
		a.say(agent + " has no sessions yet")
		return
	}
	var rows [][]string
	for _, r := range sessions {
		note := r.Excluded
		if r.Pinned {
			note = strings.TrimSuffix("pinned, "+note, ", ")
		}
		size, title := render.Bytes(r.Bytes), render.Clip(r.Title, 40)
		rows = append(rows, []string{r.ID, render.Ago(r.Updated), strconv.Itoa(r.Summaries), size, note, title})
	}
	fmt.Fprint(a.out, a.paint.Table([]string{"SESSION", "UPDATED", "SUMMARIES", "SIZE", "NOTE", "TITLE"}, rows))
}
