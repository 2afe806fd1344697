package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/render"
	"ca/supervisor"
)

// app is one run of the command line.
type app struct {
	configPath, socket string
	json               bool
	// machines are those of --machine.
	machines []string
	// routine is true for a command that runs again and again with nobody asking.
	routine bool
	// launcherProgram is the one that the name ca was run by stands for, or "".
	launcherProgram string
	// parsed is true once the command line has been accepted.
	parsed bool

	env environ.List
	cfg *configs.Config
	// here is this machine, and fleet is every machine.
	here  api.Here
	fleet *machines.Set

	in  *bufio.Reader
	out *results
	err io.Writer

	// terminal is true if a person can be asked and shown things.
	terminal bool
	paint    render.Painter
	// mu keeps messages and questions from several agents apart.
	mu sync.Mutex
	// progress shows any jobs that are under way. Messages go above it.
	progress *view.Progress
}

func newApp() *app {
	return &app{
		env:      os.Environ(),
		terminal: isTerminal(os.Stdin) && isTerminal(os.Stdout),
		paint:    render.Painter(isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"),
		in:       bufio.NewReader(os.Stdin),
		out:      &results{to: os.Stdout},
		err:      os.Stderr,
		progress: view.NewProgress(os.Stderr),
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// environ returns the environment, with the global flags laid over it. If an agent or its hook
// runs this command, that agent's own variables are not the command's.
func (a *app) environ() environ.List {
	env := configs.OfCommand(a.env)
	if a.configPath != "" {
		env = configs.Naming(env, a.configPath)
	}
	if a.socket != "" {
		env = env.With("CA_TMUX_SOCKET=" + a.socket)
	}
	return env
}

// load reads the settings.
func (a *app) load(ctx context.Context) (err error) {
	user := api.User{Say: a.say}
	if a.terminal {
		user.Ask = func(question string) bool { return a.ask(ctx, question) }
	}
	a.cfg, err = configs.Load(a.environ())
	if err != nil {
		return api.WithCode(api.ExitUsage, err)
	}
	return a.open(user, machines.Options{Machines: a.machines, Routine: a.routine})
}

// open replaces the fleet.
func (a *app) open(user api.User, opts machines.Options) error {
	here, err := supervisor.New(a.cfg, user)
	if err != nil {
		return err
	}
	a.close()
	a.here = here
	a.fleet, err = machines.New(a.cfg, here, user, opts)
	return err
}

func (a *app) close() {
	if a.fleet != nil {
		a.fleet.Close()
	}
}

type runFunc func(cmd *cobra.Command, args []string) error

// loaded runs a command with the settings read.
func (a *app) loaded(run runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.load(cmd.Context()); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

// onAgents runs a command whose arguments are all existing agents. With none,
// it gets every agent.
func (a *app) onAgents(run runFunc) runFunc {
	return a.loaded(func(cmd *cobra.Command, args []string) error {
		agents, err := a.fleet.Known(args...)
		if err != nil {
			return err
		}
		return run(cmd, agents)
	})
}

// onAgent runs a command whose first argument is an existing agent.
func (a *app) onAgent(run runFunc) runFunc {
	return a.loaded(func(cmd *cobra.Command, args []string) error {
		if _, err := a.fleet.Known(args[0]); err != nil {
			return err
		}
		return run(cmd, args)
	})
}

// withJSON gives a command that reports its --json flag.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

func (a *app) say(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.progress.Above(func() { fmt.Fprintln(a.err, render.Lines(message)) })
}

func (a *app) ask(ctx context.Context, question string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	fmt.Fprint(a.err, render.Lines(question)+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := a.in.ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(a.err)
		return false
	case word := <-answer:
		return word == "y" || word == "yes"
	}
}

func (a *app) warnOfConfig() {
	for _, warning := range a.cfg.Warnings {
		a.say("ca: " + warning)
	}
}

// alike returns a command to advise that covers the same machines as this one, and the agents.
func (a *app) alike(verb string, agents ...string) advice.Command {
	command := append(advice.CA(verb), agents...)
	for _, machine := range a.machines {
		command = append(command, "--machine", machine)
	}
	return command
}
