package main

import (
	"time"

	"ca/internal/api"

	"github.com/spf13/cobra"
)

func (a *app) waitCommand() *cobra.Command {
	var how api.Awaiting
	var all bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:               "wait <agent>... | --all",
		Short:             "Wait until agents are idle, waiting or stopped",
		Long:              "Wait until every agent named is in one of the states, and print them. Drained and crashed count as stopped.",
		Args:              namesOrAll(&all),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, agents []string) (err error) {
			ctx, cancel := within(cmd.Context(), timeout)
			defer cancel()
			if all {
				agents, err = a.running(a.fleet.RunningAnywhere(cmd.Context()))
			} else {
				agents, err = a.fleet.Known(agents...)
			}
			if err != nil {
				return err
			}
			reached, err := a.fleet.Wait(ctx, agents, how)
			return a.report(reached, err, func() {
				for _, o := range reached {
					a.println("%s: %s", o.Address(), o.State)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&how.Targets, "for", "idle", "the `states`, with commas: idle, waiting or stopped")
	_ = cmd.RegisterFlagCompletionFunc("for", completeWords("idle", "waiting", "stopped", "idle,waiting"))
	cmd.Flags().BoolVar(&all, "all", false, "wait for every running agent")
	cmd.Flags().BoolVar(&how.AnyOne, "any", false, "return when any one agent is in the state")
	durationVar(cmd, &timeout, "timeout", "exit 5 after this `long`; 0 is never")
	return a.withJSON(cmd)
}

// running is for --all. It never returns nil, which would stand for every agent.
func (a *app) running(agents []string, err error) ([]string, error) {
	if err == nil && len(agents) == 0 {
		a.say("no agent is running")
	}
	return append([]string{}, agents...), err
}
