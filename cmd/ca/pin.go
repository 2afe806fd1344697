package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"ca/internal/fault"
	"ca/resolver"
)

type pinReport struct {
	Name string  `json:"name"`
	Pin  *string `json:"pin"`
}

func (a *app) pinCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "pin <agent> [id]",
		Short:             "Show or set the session that an agent starts on",
		Long:              "Show or set the session that an agent starts on. A unique prefix of the id will do.",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if len(args) == 2 {
				if err := a.sup.Pin(cmd.Context(), name, args[1]); err != nil {
					return err
				}
			}
			switch pin, err := resolver.Store(a.cfg.CopilotHome).Pin(name); {
			case err != nil:
				return fault.With(fault.Usage, err)
			case a.json:
				return printJSON(pinReport{name, orNull(pin)})
			case pin == "":
				return fmt.Errorf("%s has no pin yet; it gets one at its first start", name)
			default:
				a.println("%s", pin)
				return nil
			}
		}),
	})
}
