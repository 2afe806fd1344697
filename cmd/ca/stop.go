package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

const forceHelp = "go ahead even if it costs a turn, a subagent, a dialog, a background shell or a draft"

func (a *app) stopCommand() *cobra.Command {
	var all, force bool
	cmd := &cobra.Command{
		Use:   "stop <agent>... | --all",
		Short: "Stop agents, and confirm that everything is gone",
		Long: `Stop agents, and confirm that their processes, MCP servers and locks are gone.
For a busy agent it asks first; with no terminal it leaves the agent and exits 3.`,
		Args:              namesOrAll(&all),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			return a.showAll(machines.Outcomes(cmd.Context(), a.fleet, api.StopVerb.For(agents...).With(force))...)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "stop every agent")
	cmd.Flags().BoolVar(&force, "force", false, forceHelp)
	return a.withJSON(cmd)
}
