package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) renameCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "rename OLD NEW",
		Short: "Give an agent another name",
		Long: `Give an agent another name. It keeps its conversation, workspace, history and config.
A running agent is started again; for a busy one it asks first, or exits 3.
If it is interrupted, running it again finishes it.`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			a.sayIfCommand(args[1])
			rename := api.RenameVerb.For(args[0]).With(api.Renaming{To: args[1], Force: force})
			return a.showPlaced(machines.Outcome(cmd.Context(), a.fleet, rename))
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceHelp)
	return a.withJSON(cmd)
}
