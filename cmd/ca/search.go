package main

import (
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
)

func (a *app) searchCommand() *cobra.Command {
	var what api.Search
	var since string
	cmd := &cobra.Command{
		Use:   "search <text> [agent...]",
		Short: "Find what was said in any agent's sessions",
		Long: `Find the prompts and replies that have the text, in each agent's present and past
sessions. Case is ignored. No match is exit 0. With --json each match is one line.
Put "--" before a text that starts with a dash.`,
		Example: "  ca search 'rate limit'\n  ca search -E 'PR #[0-9]+' api web --since 2d",
		Args:    cobra.MinimumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, directive) {
			if len(args) == 0 {
				return nil, noFiles
			}
			return a.completeAgents(many)(cmd, args[1:], typed)
		},
		RunE: a.loaded(func(cmd *cobra.Command, args []string) (err error) {
			what.Since, err = parseSince(since, time.Now())
			if err != nil {
				return api.WithCode(api.ExitUsage, err)
			}
			agents := args[1:]
			if len(agents) > 0 {
				agents, err = a.fleet.Known(agents...)
			}
			if api.CodeOf(err) == api.ExitUsage {
				return api.Errorf(api.ExitUsage, "%w\na text of several words goes in quotes", err)
			} else if err != nil {
				return err
			}
			what.Text = args[0]
			// Matches leave garbage faster than it would otherwise be collected.
			debug.SetMemoryLimit(32 << 20)
			var previous api.Said
			err = a.fleet.Search(cmd.Context(), agents, what, a.saidPrinter(func(said api.Said) string {
				line := view.Match(a.paint, said, previous, a.width())
				previous = said
				return line
			}))
			if err == nil && previous.Agent == "" && !a.json {
				a.say("no match")
			}
			return unlessOutputLost(err)
		}),
	}
	cmd.Flags().BoolVarP(&what.Regexp, "regexp", "E", false, "take the text as a regular expression")
	cmd.Flags().StringVar(&since, "since", "", sinceHelp)
	cmd.Flags().BoolVar(&what.Tools, "tools", false, "also search tool calls, their results and subagents")
	return a.withJSON(cmd)
}
