package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) machinesCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "machines [machine...]",
		Short: "Check that each machine can be reached, and can keep agents",
		Long: `Check each machine of the config: that ssh reaches its ca, its versions, and whether its
agents outlast a logout. It exits 3 if any has a problem. On a terminal it offers to log in
where ssh needs a password or an answer, which no other command asks for.`,
		ValidArgsFunction: a.completeMachines,
		RunE: func(cmd *cobra.Command, named []string) error {
			a.machines = append(a.machines, named...)
			all, err := a.checkMachines(cmd.Context())
			if err == nil && a.terminal && a.offerLogins(cmd.Context(), all) {
				all, err = a.checkMachines(cmd.Context())
			}
			err = a.report(all, err, func() { a.printMachines(all) })
			if err == nil && slices.ContainsFunc(all, func(m api.MachineInfo) bool { return len(m.Problems) > 0 }) {
				return api.WithCode(api.ExitBusy, errShown)
			}
			return err
		},
	})
}

func (a *app) checkMachines(ctx context.Context) ([]api.MachineInfo, error) {
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	all := a.fleet.Describe(ctx)
	for i, m := range all {
		if m.Name == api.Local {
			all[i].Version = api.OrNull(version())
		}
	}
	return all, ctx.Err()
}

// offerLogins lets the user log in where ssh needs that, and reports whether any login succeeded.
func (a *app) offerLogins(ctx context.Context, all []api.MachineInfo) (loggedIn bool) {
	for _, m := range all {
		if !m.NeedsLogin || !a.ask(ctx, "ssh cannot log in to "+m.Name+" without asking. Log in now?") {
			continue
		}
		ssh, err := a.fleet.Login(m.Name)
		if err == nil {
			ssh.Stdin, ssh.Stdout, ssh.Stderr = os.Stdin, os.Stderr, os.Stderr
			err = ssh.Run()
		}
		loggedIn = loggedIn || err == nil
	}
	return loggedIn
}

func (a *app) printMachines(all []api.MachineInfo) {
	var rows [][]string
	for _, m := range all {
		var programs []string
		for _, name := range slices.Sorted(maps.Keys(m.Programs)) {
			programs = append(programs, strings.TrimSpace(name+" "+m.Programs[name]))
		}
		status, outlasts := "ok", ""
		switch {
		case !m.Reachable:
			status = "unreachable"
		case len(m.Problems) > 0:
			status = render.Count(len(m.Problems), "problem")
		}
		if m.OutlastsLogout != nil {
			outlasts = map[bool]string{true: "agents stay", false: "agents end"}[*m.OutlastsLogout]
		}
		rows = append(rows, []string{
			m.Name, status, string(m.Version), string(m.Tmux), outlasts,
			string(m.Platform), strings.Join(programs, ", "),
		})
	}
	header := []string{"MACHINE", "STATUS", "CA", "TMUX", "AT LOGOUT", "PLATFORM", "PROGRAMS"}
	header, rows = render.Fit(header, rows, a.width(), "PLATFORM", "PROGRAMS", "AT LOGOUT", "TMUX", "CA")
	fmt.Fprint(a.out, a.paint.Table(header, rows))
	for _, m := range all {
		for _, problem := range m.Problems {
			a.println("%s: %s", m.Name, problem)
		}
	}
	if len(a.cfg.Machines()) == 0 {
		a.say("add another with a [machines.<name>] table in " + a.cfg.Path)
	}
}
