package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/dashboard"
	"ca/cmd/ca/internal/machines"
	"ca/internal/advice"
	"ca/internal/api"
)

func (a *app) execute(ctx context.Context, name string, args []string) error {
	defer a.close()
	args, err := a.asLauncher(ctx, name, args)
	if err != nil {
		return err
	}
	root := a.rootCommand()
	if slices.ContainsFunc(args, func(arg string) bool { return isLater(root, arg) }) {
		if a.launchesNamesake(ctx, root, args) {
			args = append([]string{"attach"}, args...)
		}
		root = a.rootCommand()
	}
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed {
		if slip := a.mistypedCommand(ctx, cmd); slip != nil {
			return slip
		}
		help := advice.Command(strings.Fields(cmd.CommandPath() + " --help"))
		return api.Errorf(api.ExitUsage, "%w\nusage: %s (see %s)", err, cmd.UseLine(), help)
	}
	if lost := a.out.failure(); lost != nil {
		if errors.Is(err, errShown) {
			// The message that errShown refers to was lost with the rest.
			return lost
		}
		return errors.Join(err, lost)
	}
	return err
}

func (a *app) rootCommand() *cobra.Command {
	var opts launchOptions
	root := &cobra.Command{
		Use:   "ca [<agent> [-- <program flags>]]",
		Short: "Keep named coding agents alive in tmux",
		Long: `ca keeps named coding agents alive in tmux.

"ca <agent>" starts the agent if it is not running, on the session that it last
showed, and attaches. "ca" alone opens the dashboard. An agent on another
machine is named as in alpha@box.

Exit codes: 0 done; 1 failed; 2 bad usage or config; 3 faults remain, or an
agent is busy and was left; 4 the session is open elsewhere; 5 timed out.`,
		Example:           "  ca alpha\n  ca web --dir ~/src/web -- --model gpt-5\n  ca doctor --fix",
		Version:           version(),
		Args:              beforeDash(cobra.MaximumNArgs(1)),
		SilenceErrors:     true,
		SilenceUsage:      true,
		ValidArgsFunction: a.completeAgents(1),
		PersistentPreRunE: a.accept,
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			agents, flags := splitDash(cmd, args)
			if len(agents) == 0 {
				return a.home(cmd.Context(), opts != launchOptions{program: a.launcherProgram} || flags != nil)
			}
			if err := a.checkNewName(cmd, agents[0]); err != nil {
				return err
			}
			return a.attach(cmd, agents[0], opts, flags)
		}),
		DisableFlagsInUseLine: true,
	}
	opts.register(a, root)
	global := root.PersistentFlags()
	global.StringVar(&a.configPath, "config", "", "read this `file` in place of config.toml")
	global.StringVar(&a.socket, "tmux-socket", "", "use the tmux server with this `name` or socket path")
	global.StringSliceVar(&a.machines, "machine", nil, "cover only the `machines` named, with commas between, or all")
	_ = root.RegisterFlagCompletionFunc("machine", a.completeMachines)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run agents:", a.attachCommand(), a.upCommand(), a.sleepCommand(), a.stopCommand(), a.restartCommand())
	group("Reshape:", a.renameCommand(), a.forkCommand(), a.moveCommand(), a.forgetCommand())
	group("Sessions:", a.newCommand(), a.pinCommand(), a.sessionsCommand(), a.whoCommand())
	group("Look:", a.lsCommand(), a.statusCommand(), a.logCommand(), a.searchCommand(), a.eventsCommand())
	group("Talk:", a.sendCommand(), a.answerCommand(), a.interruptCommand(), a.waitCommand())
	group("Keep healthy:", a.doctorCommand(), a.repairCommand(), a.serviceCommand())
	group("Move the fleet:", a.drainCommand(), a.migrateCommand(), a.resumeCommand())
	group("Other machines:", a.machinesCommand(), a.exportCommand(), a.importCommand())
	root.AddCommand(a.configCommand(), a.versionCommand())
	return root
}

// accept runs before any command whose command line could be parsed.
func (a *app) accept(cmd *cobra.Command, _ []string) error {
	a.parsed = true
	if len(a.machines) == 0 && cmd.Flags().Changed("machine") {
		// An unset variable in a script must not mean this machine.
		return api.Errorf(api.ExitUsage, "--machine is empty; name a machine, or leave it out")
	}
	words := strings.Fields(cmd.CommandPath())
	isLogin := cmd.Name() == "resume" && cmd.Flags().Changed("login")
	isOnlyLocal := isLogin || len(words) > 1 && slices.Contains([]string{"service", "config", "version"}, words[1])
	if isOnlyLocal && slices.ContainsFunc(a.machines, func(name string) bool { return name != api.Local }) {
		return api.Errorf(api.ExitUsage,
			"this is only for the machine that it runs on; log in to the other, and run %s there",
			advice.Command(words))
	}
	return nil
}

// home is bare `ca`.
func (a *app) home(ctx context.Context, hasLaunchOptions bool) error {
	if hasLaunchOptions {
		return api.Errorf(api.ExitUsage, "name the agent to launch, as in `ca alpha --dir <folder>`")
	}
	if a.terminal && a.env.Get("TERM") != "dumb" {
		return dashboard.Run(ctx, dashboard.Options{
			Open: func(user api.User) (*machines.Set, error) {
				err := a.open(user, machines.Options{Machines: a.machines, Live: true})
				return a.fleet, err
			},
			Home: a.cfg.Home, Paint: a.paint, Popup: a.env.Get("TMUX") != "" && a.env.Get("TMUX_PANE") == "",
		})
	}
	return a.list(ctx, nil, false)
}

// splitDash returns the arguments before "--" and those after, which are nil
// only if there is no "--".
func splitDash(cmd *cobra.Command, args []string) (own, passed []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], append([]string{}, args[at:]...)
	}
	return args, nil
}

func beforeDash(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		own, _ := splitDash(cmd, args)
		return check(cmd, own)
	}
}
