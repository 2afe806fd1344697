package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/diagnose"
	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/program/copilot"
	"ca/internal/view"
	"ca/supervisor"
)

type doctorOptions struct {
	sweep supervisor.Sweep
	every time.Duration
	quiet bool
}

type doctorReport struct {
	Findings []diagnose.Finding `json:"findings"`
}

func (a *app) doctorCommand() *cobra.Command {
	var opts doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [agent...]",
		Short: "Find orphans and drift, and with --fix repair what is safe",
		Long: `Find stacked, duplicate and detached Copilots, drifted pins, dead locks and more.
Without --fix it changes nothing. It exits 3 while any fault remains.`,
		Args: func(cmd *cobra.Command, _ []string) error {
			if opts.sweep.Force && !opts.sweep.Fix {
				return errors.New("--force goes with --fix")
			}
			if cmd.Flags().Changed("every") && opts.every < time.Second {
				return errors.New("--every must be 1s or more")
			}
			return nil
		},
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				if opts.sweep.Agents, err = a.sup.Known(args...); err != nil {
					return err
				}
			}
			if opts.every > 0 {
				return a.sweepEvery(cmd.Context(), opts)
			}
			return a.sweep(cmd.Context(), opts)
		}),
	}
	cmd.Flags().BoolVar(&opts.sweep.Fix, "fix", false, "repair what is safe")
	cmd.Flags().BoolVar(&opts.sweep.Force, "force", false, "do not wait for an agent to be idle")
	cmd.Flags().BoolVar(&opts.sweep.Deep, "deep", false, "also read every pinned session for damage")
	durationVar(cmd, &opts.every, "every", "sweep again at this `interval`, until interrupted")
	cmd.Flags().BoolVarP(&opts.quiet, "quiet", "q", false, "print nothing unless there is a fault or a fix")
	return a.withJSON(cmd)
}

// sweepEvery outlasts a failed sweep, and follows changes to the config.
func (a *app) sweepEvery(ctx context.Context, opts doctorOptions) error {
	for {
		err := a.load(ctx)
		if err == nil {
			err = a.sweep(ctx, opts)
		}
		if err != nil && !errors.Is(err, errShown) && ctx.Err() == nil {
			a.say("ca: " + err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(opts.every):
		}
	}
}

func (a *app) sweep(ctx context.Context, opts doctorOptions) error {
	report := view.Report{Fixing: opts.sweep.Fix}
	if !a.json {
		// The trees are drawn before a fix takes them apart.
		opts.sweep.Seen = func(snap *fleet.Snapshot, agents []*fleet.Agent, found []diagnose.Finding) {
			report.Draw(a.paint, copilot.Home(a.cfg.CopilotHome), snap, agents, found)
		}
	}
	found, err := a.sup.Doctor(ctx, opts.sweep)
	switch {
	case found == nil:
		return err
	case opts.quiet && !slices.ContainsFunc(found, diagnose.Finding.Noteworthy):
	case a.json:
		err = errors.Join(err, printJSON(doctorReport{found}))
	default:
		if opts.every > 0 {
			a.println("%s", time.Now().Format(time.DateTime))
		}
		fmt.Print(report.Text(a.paint, found))
	}
	if err == nil && slices.ContainsFunc(found, diagnose.Finding.Remains) {
		return fault.With(fault.Busy, errShown)
	}
	return err
}
