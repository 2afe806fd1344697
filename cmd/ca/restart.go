package main

import (
	"github.com/spf13/cobra"

	"ca/internal/api"
)

func (a *app) restartCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "restart <agent>... [-- <copilot flags>]",
		Short: "Start agents again on the same session",
		Long: `Replace each agent's Copilot with a new one under a host, on the same session and
with the same environment and flags. Flags after "--" replace the agent's own.
Run by the agent itself, it takes effect when its turn ends.`,
		Args:              beforeDash(cobra.MinimumNArgs(1)),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			wanted, flags := splitDash(cmd, args)
			agents, err := a.fleet.Known(wanted...)
			if err != nil {
				return err
			}
			var outcomes []api.Outcome
			for _, name := range agents {
				o := a.fleet.Restart(cmd.Context(), name, flags, force)
				a.show(o)
				outcomes = append(outcomes, o)
			}
			return a.conclude(outcomes...)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceHelp)
	return a.withJSON(cmd)
}
