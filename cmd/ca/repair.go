package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) repairCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:               "repair <agent>",
		Short:             "Mend a damaged session, after a backup",
		Long:              "Mend the agent's session so that its program will load it, after a backup. Nobody may have it open.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			r, err := machines.Do(cmd.Context(), a.fleet, api.RepairVerb.For(args[0]).With(dryRun))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(r)
			case r.Total == 0:
				a.println("%s: session %s has no damage", args[0], r.Session)
				return nil
			}
			for _, d := range r.Damage {
				d.File = filepath.Base(d.File)
				if dryRun {
					a.println("%s", d)
				} else {
					a.println("%s: %s", d, d.Remedy)
				}
			}
			if more := r.Total - len(r.Damage); more > 0 {
				a.println("and %d more", more)
			}
			if dryRun {
				a.println("%s: session %s has %s; nothing was changed",
					args[0], r.Session, render.Count(r.Total, "fault"))
			} else {
				a.println("%s: mended session %s; the files as they were are in %s", args[0], r.Session, r.Backup)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the damage, and change nothing")
	return a.withJSON(cmd)
}
