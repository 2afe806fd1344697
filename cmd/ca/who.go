package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) whoCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "who <id>",
		Short:             "Show who has a session open",
		Long:              "Show which processes have a session open, with or without a lock. A unique prefix of the id will do.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inTurn(a.completeSessions),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			use, err := machines.Do(cmd.Context(), a.fleet, api.WhoVerb.For(args[0]))
			return a.report(use, err, func() { a.printUse(use) })
		}),
	})
}

func (a *app) printUse(use api.Use) {
	if len(use.Holders) == 0 {
		a.println("nobody has %s open", use.Session)
	}
	for _, h := range use.Holders {
		a.println("%s has %s open: %s", h, use.Session, h.Evidence)
	}
	for _, evidence := range use.StaleEvidence {
		a.println("stale lock: %s", evidence)
	}
	for _, name := range use.PinnedBy {
		a.println("it is %s's pin", name)
	}
}
