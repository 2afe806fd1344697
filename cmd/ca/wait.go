package main

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) waitCommand() *cobra.Command {
	var target string
	var anyOne bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:               "wait <agent>...",
		Short:             "Wait until agents are idle, waiting or stopped",
		Long:              "Wait until every agent named is in the state, and print them. Drained and crashed count as stopped.",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			ctx, cancel := within(cmd.Context(), timeout)
			defer cancel()
			reached, err := a.fleet.Wait(ctx, agents, target, anyOne)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(reached)
			}
			for _, o := range reached {
				a.println("%s: %s", o.Name, o.State)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&target, "for", "idle", "the `state`: idle, waiting or stopped")
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions([]string{"idle", "waiting", "stopped"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().BoolVar(&anyOne, "any", false, "return when any one agent is in the state")
	durationVar(cmd, &timeout, "timeout", "exit 5 after this `long`; 0 is never")
	return a.withJSON(cmd)
}
