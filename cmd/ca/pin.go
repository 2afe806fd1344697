package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) pinCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "pin <agent> [id]",
		Short:             "Show or set the session that an agent starts on",
		Long:              "Show or set the session that an agent starts on. A unique prefix of the id will do.",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: inTurn(a.completeAgents(1), a.completeSessions),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if len(args) == 2 {
				if err := a.fleet.Pin(cmd.Context(), name, args[1]); err != nil {
					return err
				}
			}
			switch pin, err := a.fleet.Pinned(name); {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(pin)
			case pin.Pin == "":
				return fmt.Errorf("%s has no pin yet; it gets one at its first start", name)
			default:
				a.println("%s", pin.Pin)
				return nil
			}
		}),
	})
}
