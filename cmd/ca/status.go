package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/render"
	"ca/internal/view"
)

type statusReport struct {
	agentReport
	Reason   string `json:"reason"`
	Title    string `json:"title"`
	Evidence string `json:"evidence"`
	// Busy is what a stop would cost.
	Busy      string          `json:"busy"`
	Pane      *string         `json:"pane"`
	Flags     []string        `json:"flags"`
	Processes []processReport `json:"processes"`
	Others    []fleet.Other   `json:"other_sessions"`
	Errors    []string        `json:"errors"`
}

type processReport struct {
	PID  int        `json:"pid"`
	Role fleet.Role `json:"role"`
	RSS  uint64     `json:"rss_bytes"`
	CPU  float64    `json:"cpu_seconds"`
	Argv []string   `json:"argv"`
}

func (a *app) statusCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:               "status <agent>",
		Short:             "Show one agent's processes, and the evidence for its state",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			f, snap, err := a.observe(cmd.Context(), fleet.Scope{Names: args, Careful: true})
			if err != nil {
				return err
			}
			agent, memory := &snap.Agents[0], snap.Memory()
			r := reportStatus(f, agent, memory)
			if a.json {
				err = printJSON(r)
			} else {
				a.printStatus(r, agent)
				fmt.Print(view.Trees(a.paint, f.Home, snap.Table, memory, agent))
			}
			if err == nil {
				err = agent.Blind
			}
			return err
		}),
	})
}

func reportStatus(f *fleet.Fleet, agent *fleet.Agent, memory fleet.Memory) statusReport {
	r := statusReport{
		agentReport: reportAgent(agent, memory), Reason: agent.Reason, Title: f.Title(agent),
		Flags: append([]string{}, agent.Record.Flags...), Processes: []processReport{}, Others: []fleet.Other{}, Errors: []string{},
	}
	if pane, ok := agent.Pane(); ok {
		r.Pane = &pane.ID
	}
	if live := agent.Live; live != nil {
		r.Evidence, r.Busy = live.Shown.Evidence, live.Busy()
		r.Flags, r.Others = append([]string{}, live.Inner().Flags().Portable().Args()...), append(r.Others, live.Others...)
	}
	for _, stack := range agent.Stacks {
		for _, m := range stack.Members {
			r.Processes = append(r.Processes, processReport{m.PID, m.Role, memory[m.PID], proc.CPUTime(m.PID).Seconds(), append([]string{m.Program}, m.Args...)})
		}
	}
	for _, err := range []error{agent.PinErr, agent.RecordErr} {
		if err != nil {
			r.Errors = append(r.Errors, err.Error())
		}
	}
	if agent.Run.Error != "" {
		r.Errors = append(r.Errors, agent.Run.Error)
	}
	return r
}

func (a *app) printStatus(r statusReport, agent *fleet.Agent) {
	fmt.Printf("%s: %s\n", a.paint.Paint(render.Bold, r.Name), a.paint.Paint(render.ColourOf(string(r.State)), agent.Describe()))
	field := func(name, value string) {
		if value != "" {
			fmt.Printf("  %-10s %s\n", name, strings.TrimSpace(render.Indent(strings.Repeat(" ", 13), render.Lines(value))))
		}
	}
	field("workspace", render.Line(r.Workspace))
	field("on screen", agent.Session())
	field("evidence", r.Evidence)
	field("pin", agent.Pin)
	field("title", render.Clip(r.Title, 70))
	field("active", render.Ago(agent.LastActivity))
	field("flags", render.Shell(r.Flags...))
	field("busy", r.Busy)
	if agent.Live != nil && !agent.Hosted() {
		field("adopted", "it runs in a shell pane, and comes under a host at its next start")
	}
	for _, other := range r.Others {
		field("also open", strings.TrimSpace(other.Session+" "+other.Busy))
	}
	for _, text := range r.Errors {
		field("error", text)
	}
}
