package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/poll"
)

type doctorOptions struct {
	sweep api.Examination
	every time.Duration
	quiet bool
}

func (a *app) doctorCommand() *cobra.Command {
	var opts doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [agent...]",
		Short: "Find orphans and drift, and with --fix repair what is safe",
		Long: `Find stacked, duplicate and detached processes, drifted pins, dead locks and more.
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
		PreRun:            func(*cobra.Command, []string) { a.routine = opts.every > 0 },
		RunE: a.loaded(func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				opts.sweep.Agents, err = a.fleet.Known(args...)
				if err != nil {
					return err
				}
			}
			if opts.every > 0 {
				a.sweepEvery(cmd.Context(), opts)
				return nil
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
func (a *app) sweepEvery(ctx context.Context, opts doctorOptions) {
	sweep := func() (done bool, _ error) {
		err := a.load(ctx)
		if err == nil {
			err = a.sweep(ctx, opts)
		}
		if err != nil && !errors.Is(err, errShown) && ctx.Err() == nil {
			a.say("ca: " + err.Error())
		}
		if a.out.unwanted() {
			return true, nil
		}
		// A disk that is full now may not be at the next sweep, which must still run.
		if lost := a.out.failure(); lost != nil {
			a.say("ca: " + lost.Error())
			a.out = &results{to: a.out.to}
		}
		return false, nil
	}
	_ = poll.Until(ctx, poll.System, poll.Wait{Limit: poll.Forever, Every: opts.every}, sweep)
}

func (a *app) sweep(ctx context.Context, opts doctorOptions) error {
	opts.sweep.Trees = !a.json
	report, err := a.fleet.Examine(ctx, opts.sweep)
	found := report.Findings
	switch {
	case found == nil:
		return err
	case opts.quiet && !slices.ContainsFunc(found, api.Finding.Noteworthy):
	case a.json:
		err = errors.Join(err, a.printJSON(report))
	default:
		if opts.every > 0 {
			a.println("%s", time.Now().Format(time.DateTime))
		}
		fmt.Fprint(a.out, view.Report(a.paint, report, opts.sweep.Fix))
	}
	if err == nil && slices.ContainsFunc(found, api.Finding.Remains) {
		return api.WithCode(api.ExitBusy, errShown)
	}
	return err
}
