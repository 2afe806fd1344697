package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/service"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) resumeCommand() *cobra.Command {
	var login bool
	cmd := &cobra.Command{
		Use:   "resume [agent...]",
		Short: "Bring back drained agents, and those that a reboot took down",
		Long: `Bring back drained agents, and those that a reboot or kill-server took down, but
not those stopped on purpose. Each one's session and folder are verified.`,
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.onAgents(func(cmd *cobra.Command, agents []string) error {
			if login {
				env, err := service.LoginEnv(cmd.Context(), a.fleet.Executable(), a.env)
				if err != nil {
					a.say("ca: " + err.Error())
				}
				// The login shell may not move the fleet.
				a.env = env.With(a.cfg.Locators()...)
				if err := a.load(cmd.Context()); err != nil {
					return err
				}
			}
			outcomes := a.fleet.Resume(cmd.Context(), agents, login, func(o api.Outcome) {
				if len(agents) > 1 && !a.json {
					a.say(o.Name + ": " + o.Result)
				}
			})
			if !a.json {
				a.printResumed(outcomes)
			}
			if cmd.Context().Err() != nil {
				return errors.New("interrupted; `ca resume` finishes the job")
			}
			return a.conclude(outcomes...)
		}),
	}
	cmd.Flags().BoolVar(&login, "login", false, "as a service: use the login shell's environment, and leave drained agents")
	return a.withJSON(cmd)
}

func (a *app) printResumed(outcomes []api.Outcome) {
	var rows [][]string
	var waiting []string
	for _, o := range outcomes {
		rows = append(rows, []string{o.Name, o.Result, o.State, render.Short(o.Session), cmp.Or(render.Tilde(o.Workspace, a.cfg.Home), "-")})
		if api.State(o.State) == api.Waiting {
			waiting = append(waiting, fmt.Sprintf("%s is waiting at a dialog (%s); answer it with `ca %[1]s`", o.Name, o.Detail))
		}
	}
	fmt.Fprint(a.out, a.paint.Table([]string{"AGENT", "RESULT", "STATE", "SESSION", "WORKSPACE"}, rows))
	if len(waiting) > 0 {
		fmt.Fprintln(a.out, strings.Join(waiting, "\n"))
	}
}
