package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/view"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) statusCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "status <agent>",
		Short:             "Show one agent's processes, and the evidence for its state",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			status, err := a.fleet.Status(cmd.Context(), args[0])
			switch {
			case status.Name == "":
			case a.json:
				printErr := a.printJSON(status)
				err = cmp.Or(printErr, err)
			default:
				a.printStatus(status)
			}
			return err
		}),
	})
}

func (a *app) printStatus(s api.Status) {
	state := a.paint.Paint(render.ColourOf(string(s.State)), s.State.With(s.Reason))
	fmt.Fprintf(a.out, "%s: %s\n", a.paint.Paint(render.Bold, s.Address()), state)
	field := func(name, value string) {
		if value != "" {
			indented := render.Indent(strings.Repeat(" ", 13), render.Lines(value))
			fmt.Fprintf(a.out, "  %-10s %s\n", name, strings.TrimSpace(indented))
		}
	}
	for _, hold := range s.Holds {
		field("held", view.Hold(hold))
	}
	field("program", s.Program)
	field("workspace", render.Line(s.Workspace))
	if s.Cwd != s.Workspace {
		field("working in", render.Line(s.Cwd))
	}
	field("on screen", string(s.Session))
	field("evidence", s.Evidence)
	field("pin", string(s.Pin))
	field("title", render.Clip(s.Title, 70))
	field("branch", render.Line(string(s.Branch)))
	if s.Request != nil {
		field("asks", render.Clip(view.Gist(s.Request.Text), 70)+"\nsee "+advice.CA("answer", s.Address()).String())
	}
	if s.Outcome != "" {
		field("last turn", strings.TrimSuffix(view.Turn(s.Agent)+": "+render.Clip(string(s.LastError), 70), ": "))
	}
	field("last reply", render.Clip(view.Gist(string(s.LastReply)), 70))
	field("active", render.Ago(s.Active()))
	field("flags", render.Shell(s.Flags...))
	field("permission", render.Line(string(s.Permission)))
	field("recipe", view.Recipe(s.Recipe))
	field("version", render.Line(string(s.Version)))
	field("busy", s.Busy)
	if s.SleepAfter != "" && s.PID != nil && s.Hosted {
		field("sleeps", "after "+string(s.SleepAfter)+" idle")
	}
	field("kept awake", s.KeptAwake.String())
	field("scheduled", string(s.Scheduled))
	if s.PID != nil && !s.Hosted {
		field("adopted", "it runs in a shell pane, and comes under a host at its next start")
	}
	for _, other := range s.Others {
		field("also open", strings.TrimSpace(other.Session+" "+other.Busy))
	}
	for _, text := range s.Errors {
		field("error", text)
	}
	fmt.Fprint(a.out, view.Trees(a.paint, s.Trees))
}
