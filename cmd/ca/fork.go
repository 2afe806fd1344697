package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) forkCommand() *cobra.Command {
	var place placeOptions
	cmd := &cobra.Command{
		Use:   "fork OLD NEW",
		Short: "Start a second agent on a copy of an agent's conversation",
		Long: `Start a second agent on a copy of the conversation, with the same flags, settings and
environment. The first is left as it is. The two work in one folder, unless you give
--worktree or --dir. If it is interrupted, running it again finishes it.`,
		Example:           "  ca fork api api-v2 --worktree\n  ca fork api spike --worktree=try/sqlite",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			a.sayIfCommand(args[1])
			where := api.Fork{Dir: place.dir, Worktree: place.worktree.wanted, Branch: place.worktree.branch}
			fork := api.ForkVerb.For(args[0]).With(api.Forking{To: args[1], Fork: where})
			return a.showPlaced(machines.Outcome(cmd.Context(), a.fleet, fork))
		}),
	}
	place.register(cmd, "give the new agent this `folder`, or with --worktree a worktree of it")
	return a.withJSON(cmd)
}
