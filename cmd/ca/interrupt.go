package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) interruptCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "interrupt <agent>...",
		Short:             "End an agent's turn, and keep its process",
		Long:              "End an agent's turn, and keep its process and its draft. A dialog that the turn has open is refused.",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			return a.showAll(machines.Outcomes(cmd.Context(), a.fleet, api.InterruptVerb.For(agents...))...)
		}),
	})
}
