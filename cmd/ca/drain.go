package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/diagnose"
	"ca/internal/fault"
	"ca/internal/render"
	"ca/internal/view"
	"ca/supervisor"
)

type drainReport struct {
	Agents    []supervisor.Draining `json:"agents"`
	Findings  []diagnose.Finding    `json:"findings"`
	Occupants []supervisor.Occupant `json:"occupants"`
}

func (a *app) drainCommand() *cobra.Command {
	how := supervisor.Drain{Timeout: 10 * time.Minute}
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "drain [agent...]",
		Short: "Let agents finish, record them and stop them, for a migration",
		Long: `Record what each agent shows, let its turn finish, stop it, and verify that nothing
is left. A drained agent cannot be started until "ca resume". Agents that are still
busy at the timeout are left running, and it exits 3.`,
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			if dryRun {
				return a.assessDrain(cmd.Context(), agents)
			}
			if how.Force && !cmd.Flags().Changed("timeout") {
				how.Timeout = 0
			}
			return a.drain(cmd.Context(), agents, how)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be lost, and exit 3 if any agent is not safe")
	durationVar(cmd, &how.Timeout, "timeout", "wait this `long` for busy agents")
	cmd.Flags().BoolVar(&how.Force, "force", false, "end busy agents: at once, or at the --timeout if one is given")
	return a.withJSON(cmd)
}

func (a *app) assessDrain(ctx context.Context, agents []string) error {
	rows, err := a.sup.Assess(ctx, agents)
	if err != nil {
		return err
	}
	var table [][]string
	var unsafe []string
	for _, r := range rows {
		if table = append(table, []string{r.Name, r.State, render.Short(r.Session), render.Short(r.Pin), cmp.Or(r.Busy, "nothing")}); r.Busy != "" {
			unsafe = append(unsafe, r.Name)
		}
	}
	if a.json {
		err = printJSON(drainReport{rows, []diagnose.Finding{}, []supervisor.Occupant{}})
	} else {
		fmt.Print(a.paint.Table([]string{"AGENT", "STATE", "ON SCREEN", "PIN", "AT RISK"}, table))
		a.printOthers(rows)
	}
	if len(unsafe) > 0 {
		return fault.New(fault.Busy, "not safe to stop now: %s; `ca drain` waits for them", strings.Join(unsafe, ", "))
	}
	return err
}

func (a *app) printOthers(rows []supervisor.Draining) {
	for _, r := range rows {
		for _, other := range r.Others {
			a.println("%s also has session %s open (%s)", r.Name, other.Session, cmp.Or(other.Busy, "idle"))
		}
	}
}

func (a *app) drain(ctx context.Context, agents []string, how supervisor.Drain) error {
	progress := view.NewProgress(os.Stderr)
	if err := a.loadFor(supervisor.User{Say: progress.Say}); err != nil {
		return err
	}
	how.Progress = func(rows []supervisor.Draining) {
		lines := make([]string, len(rows))
		for i, r := range rows {
			if r.Result != "" {
				lines[i] = strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", r.Name, r.Result, r.Busy), ": ")
			}
		}
		progress.Show(lines)
	}
	rows, err := a.sup.Drain(ctx, agents, how)
	if progress.Clear(); rows == nil {
		return err
	}
	r := drainReport{rows, []diagnose.Finding{}, []supervisor.Occupant{}}
	if err == nil {
		r.Findings, r.Occupants, err = a.sup.Verify(ctx, r.with("drained"), how.Force)
	}
	if a.json {
		err = errors.Join(err, printJSON(r))
	} else {
		a.printDrain(r)
	}
	return r.verdict(err)
}

func (r drainReport) with(result string) (agents []string) {
	for _, row := range r.Agents {
		if row.Result == result {
			agents = append(agents, row.Name)
		}
	}
	return agents
}

func (r drainReport) verdict(err error) error {
	left, failed := strings.Join(r.with("left"), ", "), strings.Join(r.with("failed"), ", ")
	switch {
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("interrupted with %d of %d drained; `ca drain` finishes the job, and `ca resume` undoes it", len(r.with("drained")), len(r.Agents))
	case err != nil:
		return err
	case failed != "":
		return fmt.Errorf("could not drain %s; mend the cause above, and run `ca drain` again", failed)
	case left != "":
		return fault.New(fault.Busy, "left running: %s; run `ca drain` again later, or add --force", left)
	case slices.ContainsFunc(r.Findings, diagnose.Finding.Remains):
		return fault.New(fault.Busy, "something of the agents is left, as shown above; see to it before you move their folders")
	}
	return nil
}

func (a *app) printDrain(r drainReport) {
	var table [][]string
	for _, row := range r.Agents {
		table = append(table, []string{row.Name, row.Result, cmp.Or(row.Session, row.Pin, "-"), row.Busy})
	}
	fmt.Print(a.paint.Table([]string{"AGENT", "RESULT", "SESSION", "NOTE"}, table))
	a.printOthers(r.Agents)
	for _, f := range r.Findings {
		fmt.Print(f.Agent, "\n", view.Finding(a.paint, f))
	}
	for _, o := range r.Occupants {
		a.println("pid %d (%s) is still working in %s's workspace: %s", o.PID, o.Program, o.Agent, o.Dir)
	}
}
