package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
)

type drainReport struct {
	Agents []api.Draining `json:"agents"`
	api.Remains
}

var noRemains = api.Remains{Findings: []api.Finding{}, Occupants: []api.Occupant{}}

func (a *app) drainCommand() *cobra.Command {
	how := api.Drain{Timeout: 10 * time.Minute}
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "drain [agent...]",
		Short: "Let agents finish, record them and stop them, for a migration",
		Long: `Record what each agent shows, let its turn finish, stop it, and verify that nothing
is left. A drained agent cannot be started until "ca resume". Agents that are still
busy at the timeout are left running, and it exits 3.`,
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			named := cmd.Flags().Args()
			if dryRun {
				return a.assessDrain(cmd.Context(), agents, named)
			}
			if how.Force && !cmd.Flags().Changed("timeout") {
				how.Timeout = 0
			}
			return a.drain(cmd.Context(), agents, named, how)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be lost, and exit 3 if any agent is not safe")
	durationVar(cmd, &how.Timeout, "timeout", "wait this `long` for busy agents")
	cmd.Flags().BoolVar(&how.Force, "force", false, "end busy agents: at once, or at the --timeout if one is given")
	return a.withJSON(cmd)
}

func (a *app) assessDrain(ctx context.Context, agents, named []string) error {
	rows, err := machines.Do(ctx, a.fleet, api.AssessVerb.For(agents...))
	if err != nil {
		return err
	}
	var table [][]string
	var unsafe []string
	for _, r := range rows {
		atRisk := cmp.Or(r.Busy, "nothing")
		table = append(table, []string{r.Address(), r.State, render.Short(r.Session), render.Short(r.Pin), atRisk})
		if r.Busy != "" {
			unsafe = append(unsafe, r.Address())
		}
	}
	if a.json {
		err = a.printJSON(drainReport{rows, noRemains})
	} else {
		fmt.Fprint(a.out, a.paint.Table([]string{"AGENT", "STATE", "ON SCREEN", "PIN", "AT RISK"}, table))
		a.printNotes(rows)
	}
	if err == nil && len(unsafe) > 0 {
		return api.Errorf(api.ExitBusy, "not safe to stop now: %s; %s waits for them",
			strings.Join(unsafe, ", "), a.alike("drain", named...))
	}
	return err
}

func (a *app) printNotes(rows []api.Draining) {
	for _, r := range rows {
		if r.Schedules > 0 {
			a.println("%s has %s, which will not run until it is resumed",
				r.Address(), render.Count(r.Schedules, "schedule"))
		}
		for _, other := range r.Others {
			a.println("%s also has session %s open (%s)", r.Address(), other.Session, cmp.Or(other.Busy, "idle"))
		}
	}
}

func (a *app) drain(ctx context.Context, agents, named []string, how api.Drain) error {
	how.Progress = view.Track(a.progress, drainJob, func(r api.Draining) {
		if !a.json {
			a.println("%s", drainLine(r))
		}
	})
	rows, err := a.fleet.Drain(ctx, agents, how)
	how.Progress(rows)
	if rows == nil {
		return err
	}
	r := drainReport{rows, noRemains}
	if err == nil {
		r.Remains, err = machines.Do(ctx, a.fleet, api.CheckDrainedVerb.For(r.with(api.DrainDone)...).With(how.Force))
	}
	if a.json {
		err = errors.Join(err, a.printJSON(r))
	} else {
		a.printRemains(r)
	}
	return r.verdict(err, a.alike("drain", named...), a.alike("resume", named...))
}

func drainJob(r api.Draining) (_ view.Job, isUnderWay bool) {
	if r.Result == api.DrainWaiting || r.Result == api.DrainStopping {
		return view.Job{Line: drainLine(r), HeldUp: r.Result == api.DrainWaiting}, true
	}
	return view.Job{}, r.Result == ""
}

func drainLine(r api.Draining) string {
	line := r.Address() + ": " + r.Result
	if session := cmp.Or(r.Session, r.Pin); session != "" && r.Result == api.DrainDone {
		line += " on session " + session
	}
	return strings.TrimSuffix(line+": "+r.Busy, ": ")
}

func (r drainReport) with(result string) (agents []string) {
	for _, row := range r.Agents {
		if row.Result == result {
			agents = append(agents, row.Address())
		}
	}
	return agents
}

func (r drainReport) verdict(err error, again, undo advice.Command) error {
	left, failed := strings.Join(r.with(api.DrainLeft), ", "), strings.Join(r.with(api.DrainFailed), ", ")
	switch {
	case errors.Is(err, context.Canceled):
		return advice.Errorf("interrupted with %d of %d drained; %s finishes the job, and %s undoes it",
			len(r.with(api.DrainDone)), len(r.Agents), again, undo)
	case err != nil:
		return err
	case failed != "":
		return advice.Errorf("could not drain %s; mend the cause above, and run %s again", failed, again)
	case left != "":
		return api.Errorf(api.ExitBusy, "left running: %s; run %s again later, or add --force", left, again)
	case slices.ContainsFunc(r.Findings, api.Finding.Remains):
		return api.Errorf(api.ExitBusy,
			"something of the agents is left, as shown above; see to it before you move their folders")
	}
	return nil
}

func (a *app) printRemains(r drainReport) {
	a.printNotes(r.Agents)
	for _, f := range r.Findings {
		fmt.Fprint(a.out, f.Address(), "\n", view.Finding(a.paint, f))
	}
	for _, o := range r.Occupants {
		a.println("pid %d (%s) is still working in %s's workspace: %s",
			o.PID, o.Program, api.Address(o.Agent, o.Machine), o.Dir)
	}
}
