package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) moveCommand() *cobra.Command {
	var dir string
	var force bool
	cmd := &cobra.Command{
		Use:   "move <agent> --dir <folder>",
		Short: "Give one agent another workspace",
		Long: `Give one agent another workspace, which must exist. It moves no files, and leaves other
agents in the old folder. A running agent is started again there; for a busy one it asks
first, or exits 3. If it is interrupted, running it again finishes it.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dir == "" {
				return errors.New("give the new workspace with --dir")
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			dir, err := absolute(dir)
			if err != nil {
				return err
			}
			return a.showPlaced(a.fleet.Move(cmd.Context(), args[0], dir, force))
		}),
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` that is to be its workspace")
	_ = cmd.MarkFlagDirname("dir")
	cmd.Flags().BoolVar(&force, "force", false, forceHelp)
	return a.withJSON(cmd)
}
