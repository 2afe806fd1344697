package main

import "github.com/spf13/cobra"

func (a *app) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "forget <agent>...",
		Short:             "Drop a stopped agent's pin and record, never its files",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			for _, name := range agents {
				if err := a.fleet.Forget(cmd.Context(), name); err != nil {
					return err
				}
				a.println("%s: forgotten; its workspace and sessions are untouched", name)
				if _, err := a.fleet.Known(name); err == nil {
					a.say(name + " stays listed for as long as it has a folder in the base or a table in the config")
				}
			}
			return nil
		}),
	}
}
