package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"ca/internal/api"
)

type launchOptions struct{ dir string }

func (o *launchOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.dir, "dir", "", "give a new agent this `folder` as its workspace")
	_ = cmd.MarkFlagDirname("dir")
}

func (o launchOptions) launch(flags []string) (api.Launch, error) {
	if o.dir == "" {
		return api.Launch{Flags: flags}, nil
	}
	dir, err := filepath.Abs(o.dir)
	return api.Launch{Dir: dir, Flags: flags}, err
}

func (a *app) attachCommand() *cobra.Command {
	var opts launchOptions
	cmd := &cobra.Command{
		Use:   "attach <agent> [-- <copilot flags>]",
		Short: "Start an agent if need be, and attach",
		Long: `Start an agent if need be, and attach; inside the fleet's tmux, switch to it.
It is "ca <agent>" for any name, even one that is also a command.
With no terminal it only starts the agent.`,
		Args:              beforeDash(cobra.ExactArgs(1)),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			_, flags := splitDash(cmd, args)
			return a.attach(cmd.Context(), args[0], opts, flags)
		}),
	}
	opts.register(cmd)
	return cmd
}

func (a *app) attach(ctx context.Context, name string, opts launchOptions, flags []string) error {
	launch, err := opts.launch(flags)
	if err != nil {
		return err
	}
	launch.Offer = true
	a.warnOfConfig()
	outcomes, err := a.fleet.Up(ctx, []string{name}, launch, func(api.Outcome) {})
	if err != nil {
		return err
	}
	up := outcomes[0]
	if up.Err != nil {
		return up.Err
	}
	if !a.terminal {
		a.show(up)
		a.say("not attaching, since there is no terminal")
		return nil
	}
	client, err := a.fleet.Attach(ctx, up)
	if client == nil {
		return err
	}
	// tmux takes this process's place, and so gets its signals.
	return fmt.Errorf("cannot run %s: %w", client.Path, os.NewSyscallError("exec", syscall.Exec(client.Path, client.Args, client.Env)))
}
