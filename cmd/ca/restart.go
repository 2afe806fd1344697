package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/api"
)

func (a *app) restartCommand() *cobra.Command {
	how := api.Roll{Timeout: 10 * time.Minute}
	var all bool
	cmd := &cobra.Command{
		Use:   "restart <agent>... | --all [-- <program flags>]",
		Short: "Start agents again on the same session, as after an upgrade",
		Long: `Replace each agent's program with a new one under a host, on the same session and
with the same environment and flags. Flags after "--" replace the agent's own.
Run by the agent itself, it takes effect when its turn ends.

With --all, --outdated or --when-idle it is a roll: it takes only running agents, one
at a time, and halts at the first failure. It leaves a busy agent, and exits 3.`,
		Example: "  ca restart alpha -- --model gpt-5\n  ca restart --all --outdated --when-idle",
		Args: beforeDash(func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("timeout") && !how.WhenIdle {
				return errors.New("--timeout goes with --when-idle")
			}
			all = all || how.Outdated && len(args) == 0
			return namesOrAll(&all)(cmd, args)
		}),
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) (err error) {
			var agents []string
			agents, how.Flags = splitDash(cmd, args)
			if all {
				agents, err = a.running(a.fleet.Running(cmd.Context()))
			} else {
				agents, err = a.fleet.Known(agents...)
			}
			if err != nil {
				return err
			}
			if all || how.Outdated || how.WhenIdle {
				return a.roll(cmd.Context(), agents, how)
			}
			var outcomes []api.Outcome
			for _, name := range agents {
				o := machines.Outcome(cmd.Context(), a.fleet, api.RestartVerb.For(name).With(how))
				a.show(o)
				outcomes = append(outcomes, o)
			}
			return a.conclude(outcomes...)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "restart every running agent")
	cmd.Flags().BoolVar(&how.Outdated, "outdated", false,
		"only those whose program or host is older than the one installed")
	cmd.Flags().BoolVar(&how.WhenIdle, "when-idle", false,
		"wait for each busy agent; --force then applies at the timeout")
	durationVar(cmd, &how.Timeout, "timeout", "wait this `long` for busy agents; 0 is for ever")
	cmd.Flags().BoolVar(&how.Force, "force", false, forceHelp)
	return a.withJSON(cmd)
}

func (a *app) roll(ctx context.Context, agents []string, how api.Roll) error {
	how.Progress = view.Track(a.progress, rollJob, a.show)
	outcomes, err := a.fleet.Roll(ctx, agents, how)
	if outcomes == nil {
		return err
	}
	how.Progress(outcomes)
	return errors.Join(a.conclude(outcomes...), err)
}

func rollJob(o api.Outcome) (_ view.Job, isUnderWay bool) {
	line := o.Address() + ": " + o.Result
	if o.Result == api.RollWaiting {
		return view.Job{Line: line + ": " + o.Detail, HeldUp: true}, true
	}
	return view.Job{Line: line}, o.Result == api.RollQueued || o.Result == api.RollRestarting
}
