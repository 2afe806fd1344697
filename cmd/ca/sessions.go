package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ca/internal/fleet"
	"ca/internal/render"
	"ca/resolver"
)

type sessionReport struct {
	resolver.Candidate
	Pinned bool  `json:"pinned"`
	Bytes  int64 `json:"bytes"`
}

func (a *app) sessionsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "sessions <agent>",
		Short:             "List an agent's sessions, ranked",
		Long:              "List the sessions recorded in an agent's workspace, in the order that a start with no pin would choose them.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(_ *cobra.Command, args []string) error {
			reports, err := sessionsOf(fleet.New(a.cfg), args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(reports)
			case len(reports) == 0:
				a.say(args[0] + " has no sessions yet")
				return nil
			}
			var rows [][]string
			for _, r := range reports {
				note := r.Excluded
				if r.Pinned {
					note = strings.TrimSuffix("pinned, "+note, ", ")
				}
				rows = append(rows, []string{r.ID, render.Ago(r.Updated), strconv.Itoa(r.Summaries), render.Bytes(r.Bytes), note, render.Clip(r.Title, 40)})
			}
			fmt.Print(a.paint.Table([]string{"SESSION", "UPDATED", "SUMMARIES", "SIZE", "NOTE", "TITLE"}, rows))
			return nil
		}),
	})
}

func sessionsOf(f *fleet.Fleet, name string) ([]sessionReport, error) {
	agent := f.Load(name)
	ranked, err := f.Pins.Rank(agent.ForResolver())
	if f.Home.Has(agent.Pin) && !slices.ContainsFunc(ranked, func(c resolver.Candidate) bool { return c.ID == agent.Pin }) {
		info, _ := f.Home.Info(agent.Pin)
		ranked = append(ranked, resolver.Candidate{ID: agent.Pin, Title: info.Title, Summaries: info.Summaries, Updated: info.Updated, Excluded: "recorded in another folder"})
	}
	reports := []sessionReport{}
	for _, c := range ranked {
		reports = append(reports, sessionReport{c, c.ID == agent.Pin, f.Home.EventsSize(c.ID)})
	}
	return reports, err
}
