package main

import (
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "forget <agent>...",
		Short:             "Unlist a stopped agent; its files, worktree and sessions stay",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			for _, name := range agents {
				left, err := machines.Do(cmd.Context(), a.fleet, api.ForgetVerb.For(name))
				if err != nil {
					return err
				}
				a.println("%s: forgotten; its workspace and sessions are untouched", name)
				if left.Removal != "" {
					a.println("to remove its worktree and branch, run:")
					a.println("  %s", left.Removal)
				}
				if _, err := a.fleet.Known(name); err == nil {
					config := a.cfg.Path
					if strings.Contains(name, "@") {
						config = "its machine's config.toml"
					}
					a.say(name + " stays listed for as long as it has a table in " + config)
				}
			}
			return nil
		}),
	}
}
