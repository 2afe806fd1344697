package main

import (
	"github.com/spf13/cobra"

	"ca/internal/fault"
	"ca/internal/fleet"
)

type whoReport struct {
	Session  string         `json:"session"`
	Holders  []fleet.Holder `json:"holders"`
	PinnedBy []string       `json:"pinned_by"`
	// StaleLocks are the pids in locks that mean nothing.
	StaleLocks []int `json:"stale_locks"`
}

func (a *app) whoCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "who <id>",
		Short:             "Show who has a session open",
		Long:              "Show which processes have a session open, with or without a lock. A unique prefix of the id will do.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			f, snap, err := a.observe(cmd.Context(), fleet.Scope{Everyone: true})
			if err != nil {
				return err
			}
			session, err := f.Pins.Expand(args[0])
			if err != nil {
				return fault.With(fault.Usage, err)
			}
			use, err := f.Users(snap).Of(session)
			if err != nil {
				return err
			}
			r := whoReport{session, append([]fleet.Holder{}, use.Holders...), []string{}, []int{}}
			for _, agent := range snap.Agents {
				if agent.Pin == session {
					r.PinnedBy = append(r.PinnedBy, agent.Name)
				}
			}
			for _, lock := range use.Stale {
				r.StaleLocks = append(r.StaleLocks, lock.PID)
			}
			if a.json {
				return printJSON(r)
			}
			if len(use.Holders) == 0 {
				a.println("nobody has %s open", session)
			}
			for _, h := range use.Holders {
				a.println("%s has %s open: %s", h, session, h.Evidence)
			}
			for _, lock := range use.Stale {
				a.println("stale lock: %s", lock.Evidence)
			}
			for _, name := range r.PinnedBy {
				a.println("it is %s's pin", name)
			}
			return nil
		}),
	})
}
