package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

func (a *app) migrateCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "migrate OLD NEW",
		Short: "Repoint workspaces that you have moved",
		Long: `Repoint the base and every agent's folder from under OLD to the same place under
NEW, all or nothing. It moves no files. Swapping the arguments undoes it.`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			how := api.Migration{From: cmp.Or(args[0], "."), To: cmp.Or(args[1], "."), DryRun: dryRun}
			m, err := machines.Do(cmd.Context(), a.fleet, api.MigrateVerb.With(how))
			if err != nil {
				return err
			}
			for _, warning := range m.Warnings {
				a.say("ca: " + warning)
			}
			switch {
			case a.json:
				return a.printJSON(m)
			case len(m.Moves)+len(m.Files) == 0:
				a.println("nothing to do: no setting or agent points under %s", args[0])
				return nil
			}
			var rows [][]string
			for _, move := range m.Moves {
				rows = append(rows, []string{move.Name, a.tilde(move.From), a.tilde(move.To)})
			}
			fmt.Fprint(a.out, a.paint.Table([]string{"AGENT", "FROM", "TO"}, rows))
			verb, next := "edited", "bring the agents back with "+a.alike("resume").String()
			if dryRun {
				verb, next = "would edit", "nothing was changed"
			}
			for _, file := range m.Files {
				a.println("%s %s", verb, a.tilde(file))
			}
			a.say(next)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change")
	return a.withJSON(cmd)
}
