package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"ca/internal/api"
)

type launchOptions struct {
	placeOptions
	program, session string
	fresh            bool
}

func (o *launchOptions) register(a *app, cmd *cobra.Command) {
	o.placeOptions.register(cmd, "give a new agent this `folder` as its workspace")
	cmd.Flags().StringVar(&o.program, "program", a.launcherProgram,
		"give a new agent the program with this `name`, in place of the config's")
	_ = cmd.RegisterFlagCompletionFunc("program", a.completePrograms)
	cmd.Flags().BoolVar(&o.fresh, "fresh", false, "start on a new session")
	cmd.Flags().StringVar(&o.session, "session", "", "start on the session with this `id`, or a unique prefix of it")
	_ = cmd.RegisterFlagCompletionFunc("session", a.completeSessions)
}

func (o launchOptions) launch(cmd *cobra.Command, flags []string) (launch api.Launch, err error) {
	launch = api.Launch{
		Program: o.program, Dir: o.dir, Flags: flags, Fresh: o.fresh, Session: o.session,
		Worktree: o.worktree.wanted, Branch: o.worktree.branch,
	}
	if err := checkSessionFlag(cmd, o.session); err != nil {
		return launch, err
	}
	if o.program == "" && cmd.Flags().Changed("program") {
		return launch, api.Errorf(api.ExitUsage, "--program is empty; name a program, or leave it out")
	}
	return launch, nil
}

// checkSessionFlag keeps an unset variable in a script from meaning whichever
// session ca likes.
func checkSessionFlag(cmd *cobra.Command, session string) error {
	if session == "" && cmd.Flags().Changed("session") {
		return api.Errorf(api.ExitUsage, "--session is empty; give an id from `ca sessions <agent>`")
	}
	return nil
}

func (a *app) attachCommand() *cobra.Command {
	var opts launchOptions
	cmd := &cobra.Command{
		Use:   "attach <agent> [-- <program flags>]",
		Short: "Start an agent if need be, and attach",
		Long: `Start an agent if need be, and attach; inside the fleet's tmux, switch to it.
It is "ca <agent>" for any name, even one that is also a command.
With no terminal it only starts the agent.`,
		Args:              beforeDash(cobra.ExactArgs(1)),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			_, flags := splitDash(cmd, args)
			return a.attach(cmd, args[0], opts, flags)
		}),
	}
	opts.register(a, cmd)
	return cmd
}

func (a *app) attach(cmd *cobra.Command, name string, opts launchOptions, flags []string) error {
	ctx := cmd.Context()
	launch, err := opts.launch(cmd, flags)
	if err != nil {
		return err
	}
	launch.Offer = true
	a.warnOfConfig()
	up, err := a.fleet.UpOne(ctx, name, launch)
	if err != nil {
		return err
	}
	if !a.terminal {
		a.show(up)
		a.say("not attaching, since there is no terminal")
		return nil
	}
	return becomeClient(a.fleet.Attach(ctx, up))
}

// becomeClient lets tmux or ssh take this process's place, and so get its signals. There is no
// client if tmux has only switched.
func becomeClient(client *exec.Cmd, err error) error {
	if client == nil || err != nil {
		return err
	}
	if client.Dir != "" {
		err = os.Chdir(client.Dir)
	}
	if err == nil {
		err = os.NewSyscallError("exec", syscall.Exec(client.Path, client.Args, client.Env))
	}
	return fmt.Errorf("cannot run %s: %w", client.Path, err)
}
