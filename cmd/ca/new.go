package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) newCommand() *cobra.Command {
	var how api.Renewal
	cmd := &cobra.Command{
		Use:   "new <agent>",
		Short: "Retire an agent's session and start a fresh one",
		Long: `Start the agent on a fresh session. The old one is kept, and is never chosen again
unless you name it. Run by the agent itself, it takes effect when its turn ends.`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			return a.showAll(machines.Outcome(cmd.Context(), a.fleet, api.RenewVerb.For(args[0]).With(how)))
		}),
	}
	cmd.Flags().BoolVar(&how.CarryOver, "carry-over", false,
		"open with a prompt that points at the old session's notes")
	cmd.Flags().BoolVar(&how.Force, "force", false, forceHelp)
	return a.withJSON(cmd)
}
