package main

import (
	"fmt"

	mango "github.com/muesli/mango-cobra"
	"github.com/muesli/roff"
	"github.com/spf13/cobra"
)

// manCommand is hidden, since only a release needs it.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "__man", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := mango.NewManPage(1, cmd.Root())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), page.Build(roff.NewDocument()))
			}
			return err
		},
	}
}
