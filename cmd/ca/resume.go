package main

import (
	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/service"
	"ca/internal/advice"
	"ca/internal/api"
)

func (a *app) resumeCommand() *cobra.Command {
	var login, trust bool
	cmd := &cobra.Command{
		Use:   "resume [agent...]",
		Short: "Bring back drained agents, and those that a reboot took down",
		Long: `Bring back drained agents, and those that a reboot or kill-server took down, but
not those stopped on purpose. Each one's session and folder are verified.`,
		ValidArgsFunction: a.completeAgents(many),
		RunE: a.loaded(func(cmd *cobra.Command, wanted []string) error {
			agents, err := a.fleet.Known(wanted...)
			if err != nil && (!login || len(wanted) > 0) {
				return err
			} else if err != nil {
				// The drive of the workspace base may not be up yet, and every agent
				// that has run is known without it.
				a.say("ca: " + err.Error())
			}
			if login {
				env, err := service.LoginEnv(cmd.Context(), a.here.Executable(), a.env)
				if err != nil {
					a.say("ca: " + err.Error())
				}
				// The login shell may not move the fleet.
				a.env = env.With(a.cfg.Locators()...)
				if err := a.load(cmd.Context()); err != nil {
					return err
				}
			}
			resume := api.ResumeVerb.For(agents...).With(api.Resumption{AtLogin: login, Trust: trust})
			outcomes := machines.Outcomes(cmd.Context(), a.fleet, resume.Streaming(api.EachOutcome(a.showResumed)))
			if cmd.Context().Err() != nil {
				return advice.Errorf("interrupted; %s finishes the job", a.alike("resume", wanted...))
			}
			return a.conclude(outcomes...)
		}),
	}
	cmd.Flags().BoolVar(&login, "login", false,
		"as a service: use the login shell's environment, wait for drives, and leave drained agents")
	cmd.Flags().BoolVar(&trust, "trust", false, "answer folder trust for the folders that you have just migrated to")
	return a.withJSON(cmd)
}

func (a *app) showResumed(o api.Outcome) {
	if o.Session != "" {
		o.Result += " in " + a.folder(o.Workspace, o.Machine)
	}
	a.show(o)
}
