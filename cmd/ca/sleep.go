package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) sleepCommand() *cobra.Command {
	var all, force bool
	cmd := &cobra.Command{
		Use:   "sleep <agent>... | --all",
		Short: "Free an idle agent's memory until it is needed",
		Long: `End an idle agent's program, and keep its pane. A key there, an attach, a send or
"ca up" wakes it on the same session. For an agent that is busy or is kept awake, as by
a schedule, it asks first; with no terminal it leaves the agent and exits 3.`,
		Args:              namesOrAll(&all),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) (err error) {
			if all {
				agents, err = a.running(a.fleet.Running(cmd.Context()))
				if err != nil {
					return err
				}
			}
			return a.showAll(machines.Outcomes(cmd.Context(), a.fleet, api.SleepVerb.For(agents...).With(force))...)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "put every running agent to sleep")
	cmd.Flags().BoolVar(&force, "force", false, forceHelp+", or strands a schedule")
	return a.withJSON(cmd)
}
