package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// namesOrAll accepts agents' names or --all, and not both.
func namesOrAll(all *bool) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if *all && len(args) > 0 {
			return errors.New("name agents or give --all, and not both")
		}
		if !*all && len(args) == 0 {
			return errors.New("name one or more agents, or give --all")
		}
		return nil
	}
}

func (a *app) upCommand() *cobra.Command {
	var opts launchOptions
	var all bool
	cmd := &cobra.Command{
		Use:   "up <agent>... | --all [-- <program flags>]",
		Short: "Start agents without attaching",
		Long:  "Start agents that are not running, two at a time, and return when each is ready or at a dialog.",
		Args: beforeDash(func(cmd *cobra.Command, args []string) error {
			if opts.dir != "" && len(args) != 1 {
				return errors.New("--dir is for one agent, and a branch follows --worktree after an =")
			}
			if all && (opts.fresh || opts.session != "" || cmd.Flags().Changed("program")) {
				return errors.New("--fresh, --session and --program are for agents that you name")
			}
			return namesOrAll(&all)(cmd, args)
		}),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			agents, flags := splitDash(cmd, args)
			launch, err := opts.launch(cmd, flags)
			if err == nil && all {
				launch.Program, launch.SkipMoved = "", true
				agents, err = a.fleet.Known()
			}
			if err != nil {
				return err
			}
			a.warnOfConfig()
			outcomes, err := a.fleet.Up(cmd.Context(), agents, launch, a.show)
			if err != nil {
				return err
			}
			return a.conclude(outcomes...)
		}),
	}
	opts.register(a, cmd)
	cmd.Flags().BoolVar(&all, "all", false, "start every known agent")
	return a.withJSON(cmd)
}
