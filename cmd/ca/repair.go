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
			return a.report(r, err, func() { a.printRepair(args[0], r, dryRun) })
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the damage, and change nothing")
	return a.withJSON(cmd)
}

func (a *app) printRepair(agent string, r api.Repaired, dryRun bool) {
	if r.Total == 0 {
		a.println("%s: session %s has no damage", agent, r.Session)
		return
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
		a.println("%s: session %s has %s; nothing was changed", agent, r.Session, render.Count(r.Total, "fault"))
	} else {
		a.println("%s: mended session %s; the files as they were are in %s", agent, r.Session, r.Backup)
	}
}
