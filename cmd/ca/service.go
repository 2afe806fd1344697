package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/service"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/render"
)

type serviceOptions struct {
	manager       string
	every         time.Duration
	resume, print bool
}

func (a *app) serviceCommand() *cobra.Command {
	opts := serviceOptions{manager: "systemd", every: 5 * time.Minute}
	if runtime.GOOS == "darwin" {
		opts.manager = "launchd"
	}
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Schedule sweeps with systemd or launchd",
		Long:  `Run "ca doctor --fix" on a schedule, and optionally "ca resume" at login.`,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&opts.manager, "manager", opts.manager,
		"the service manager's `name`: systemd or launchd")
	sub := func(use, short string, run func(context.Context, service.Manager, serviceOptions) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
		sub.RunE = a.loaded(func(cmd *cobra.Command, _ []string) error {
			m, err := service.For(opts.manager, a.cfg.Environ(), a.cfg.StateDir)
			if err != nil {
				return api.WithCode(api.ExitUsage, err)
			}
			return run(cmd.Context(), m, opts)
		})
		cmd.AddCommand(sub)
		return sub
	}
	install := sub("install", "Install the sweep, or update it", a.installService)
	durationVar(install, &opts.every, "every", "sweep at this `interval`")
	install.Flags().BoolVar(&opts.resume, "resume", false, "also bring back running agents at login")
	install.Flags().BoolVar(&opts.print, "print", false, "print the files, and install nothing")
	sub("uninstall", "Remove the sweep and the login job; agents keep running", a.uninstallService)
	a.withJSON(sub("status", "Show what is installed", a.serviceStatus))
	return cmd
}

func (a *app) installService(ctx context.Context, m service.Manager, opts serviceOptions) error {
	if opts.every < 10*time.Second {
		return api.Errorf(api.ExitUsage, "--every must be 10s or more")
	}
	env := environ.List(a.cfg.Environ()).Only("PATH", "SHELL", "LANG").With(a.cfg.Locators()...)
	env = env.With("CA_TMUX_SOCKET=" + a.here.TmuxSocket())
	self := a.here.Executable()
	jobs := []service.Job{{
		Name: service.Sweep, Description: "Sweep ca's agents for orphans and drift",
		Argv: []string{self, "doctor", "--fix", "--quiet"}, Env: env, Every: opts.every,
	}}
	if opts.resume {
		jobs = append(jobs, service.Job{
			Name: service.Resume, Description: "Bring back ca's agents",
			Argv: []string{self, "resume", "--login"}, Env: env,
		})
	}
	for _, job := range jobs {
		if !opts.print {
			if err := service.Install(ctx, m, job); err != nil {
				return err
			}
		}
		for _, f := range m.Files(job) {
			switch {
			case !opts.print:
				a.println("installed %s", f.Path)
			case strings.HasSuffix(f.Path, ".plist"):
				// Nothing may come before an XML declaration.
				a.say(f.Path + ":")
				fmt.Fprint(a.out, f.Text)
			default:
				fmt.Fprintf(a.out, "# %s\n%s\n", render.Line(f.Path), f.Text)
			}
		}
	}
	if !opts.print {
		a.say(strings.Join(m.Advice(ctx, self), "\n"))
	}
	return nil
}

func (a *app) uninstallService(ctx context.Context, m service.Manager, _ serviceOptions) error {
	sweep, sweepErr := service.Uninstall(ctx, m, service.Sweep)
	resume, resumeErr := service.Uninstall(ctx, m, service.Resume)
	for _, path := range append(sweep, resume...) {
		a.println("removed %s", path)
	}
	if len(sweep)+len(resume) == 0 {
		a.println("nothing is installed")
	}
	return errors.Join(sweepErr, resumeErr)
}

func (a *app) serviceStatus(ctx context.Context, m service.Manager, _ serviceOptions) error {
	all := []service.Status{service.StatusOf(ctx, m, service.Sweep), service.StatusOf(ctx, m, service.Resume)}
	if a.json {
		return a.printJSON(all)
	}
	var rows [][]string
	for _, s := range all {
		rows = append(rows, []string{s.Name, s.State, strings.Join(s.Files, " ")})
	}
	fmt.Fprint(a.out, a.paint.Table([]string{"JOB", "STATUS", "FILES"}, rows))
	return nil
}
