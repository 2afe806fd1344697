package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) moveCommand() *cobra.Command {
	how := api.Transfer{Timeout: 10 * time.Minute}
	cmd := &cobra.Command{
		Use:   "move <agent> [--to <machine>] [--dir <folder>]",
		Short: "Give one agent another workspace, or move it to another machine",
		Long: `Give one agent another workspace, which must exist. It moves no files, and leaves other
agents in the old folder. A running agent is started again there; for a busy one it asks
first, or exits 3. If it is interrupted, running it again finishes it.

With --to, it waits until the agent is idle, stops it, copies its conversation to that machine,
and starts it there. The copy that is left behind cannot be started.`,
		Example: "  ca move web --dir ~/src/web2\n  ca move alpha --to box\n  ca move alpha@box --to local",
		Args: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed; {
			case how.To == "" && given("to"):
				return errors.New("--to is empty; name a machine, or leave it out")
			case how.To == "" && how.Dir == "":
				return errors.New("give the new workspace with --dir, or a machine with --to")
			case how.To == "" && (given("timeout") || given("trust") || given("revive")):
				return errors.New("--timeout, --trust and --revive go with --to")
			case how.Force && !given("timeout"):
				how.Timeout = 0
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			if how.To == "" {
				move := api.MoveVerb.For(args[0]).With(api.Relocation{To: how.Dir, Force: how.Force})
				return a.showPlaced(machines.Outcome(cmd.Context(), a.fleet, move))
			}
			return a.showPlaced(a.moveTo(cmd.Context(), args[0], how))
		}),
	}
	cmd.Flags().StringVar(&how.Dir, "dir", "", "the `folder` that is to be its workspace")
	_ = cmd.MarkFlagDirname("dir")
	cmd.Flags().StringVar(&how.To, "to", "", "the `machine` that it is to run on; local is this one")
	_ = cmd.RegisterFlagCompletionFunc("to", a.completeMachines)
	durationVar(cmd, &how.Timeout, "timeout", "wait this `long` for a busy agent")
	cmd.Flags().BoolVar(&how.Trust, "trust", false, "answer folder trust for its folder on that machine")
	cmd.Flags().BoolVar(&how.Revive, "revive", false, "start the copy of an agent whose new machine is gone for good")
	cmd.Flags().BoolVar(&how.Force, "force", false, forceHelp)
	return a.withJSON(cmd)
}

// moveTo gives each step a line that stays, and on a terminal counts the bytes below them.
func (a *app) moveTo(ctx context.Context, agent string, how api.Transfer) api.Outcome {
	defer a.progress.Show(nil)
	var mu sync.Mutex
	lastStep, lastCount := "", ""
	how.Progress = func(step string, sent, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if step != lastStep {
			a.progress.Show(nil)
			a.say(agent + ": " + step)
		}
		count := fmt.Sprintf("  %d%% of %s", 100*sent/max(total, 1), render.Bytes(total))
		if total > 0 && count != lastCount {
			a.progress.Show([]view.Job{{Line: count}})
		}
		lastStep, lastCount = step, count
	}
	return a.fleet.MoveTo(ctx, agent, how)
}
