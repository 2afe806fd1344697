package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/journal"
	"ca/internal/render"
)

func (a *app) eventsCommand() *cobra.Command {
	var follow bool
	var since string
	cmd := &cobra.Command{
		Use:               "events [agent...]",
		Short:             "Show the journal: starts, exits, pin moves, reaps and states",
		Long:              "Show the journal, oldest first. With --json each entry is one line. An agent named need not exist yet.",
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, agents []string) error {
			from, err := parseSince(since, time.Now())
			for _, address := range agents {
				_, _, addressErr := a.fleet.Neighbours(address)
				err = errors.Join(err, addressErr)
			}
			if err != nil {
				return api.WithCode(api.ExitUsage, err)
			}
			if _, err := a.fleet.Known(agents...); err != nil && len(agents) > 0 {
				a.say("ca: " + err.Error())
			}
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			a.fleet.Events(ctx, agents, api.Reading{Since: from, Follow: follow}, func(e journal.Entry) {
				if a.json {
					err = a.printJSON(e)
				} else {
					a.println("%s", describeEntry(e))
				}
				if a.out.broken() {
					cancel()
				}
			})
			return err
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new entries")
	cmd.Flags().StringVar(&since, "since", "", sinceHelp)
	return a.withJSON(cmd)
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := duration.Parse(text); err == nil {
		return now.Add(-age), nil
	}
	layouts := []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since %.60q is not a time; give an age such as 2h, or a date such as %s",
		text, now.Format(time.DateOnly))
}

func describeEntry(e journal.Entry) string {
	what := e.State
	switch {
	case e.Kind == journal.Pin:
		what = render.Short(e.Previous) + " -> " + e.Session
	case e.Signal != "":
		what = fmt.Sprintf("%s to pid %d", e.Signal, e.PID)
	case e.Kind == journal.Forget:
		what = "its pin was " + e.Previous
	case e.Kind == journal.Rename:
	case what == "":
		what = e.Session
	}
	if e.Evidence != "" && what != "" {
		what += ": "
	}
	when := e.Time.Local().Format(time.DateTime)
	return fmt.Sprintf("%s  %-12s %-7s %s%s", when, api.Address(e.Agent, e.Machine), e.Kind, what, e.Evidence)
}
