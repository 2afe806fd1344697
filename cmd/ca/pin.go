package main

import (
	"fmt"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"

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
				if _, err := machines.Do(cmd.Context(), a.fleet, api.PinVerb.For(name).With(args[1])); err != nil {
					return err
				}
			}
			switch pin, err := machines.Do(cmd.Context(), a.fleet, api.PinnedVerb.For(name)); {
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
