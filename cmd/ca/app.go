package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/render"
	"ca/supervisor"
)

// app is one run of the command line.
type app struct {
	configPath, socket string
	json               bool
	// parsed is true once the command line has been accepted.
	parsed bool

	env environ.List
	cfg *configs.Config
	sup *supervisor.Supervisor

	// terminal is true if a person can be asked and shown things.
	terminal bool
	paint    render.Painter
	// mu keeps messages and questions from several agents apart.
	mu    sync.Mutex
	stdin *bufio.Reader
}

func newApp() *app {
	return &app{
		env:      os.Environ(),
		terminal: isTerminal(os.Stdin) && isTerminal(os.Stdout),
		paint:    render.Painter(isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"),
		stdin:    bufio.NewReader(os.Stdin),
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// environ returns the environment, with the global flags laid over it.
func (a *app) environ() environ.List {
	env := a.env
	if a.configPath != "" {
		env = env.With("CA_CONFIG=" + a.configPath)
	}
	if a.socket != "" {
		env = env.With("CA_TMUX_SOCKET=" + a.socket)
	}
	return env
}

// load reads the settings.
func (a *app) load(ctx context.Context) error {
	user := supervisor.User{Say: a.say}
	if a.terminal {
		user.Ask = func(question string) bool { return a.ask(ctx, question) }
	}
	return a.loadFor(user)
}

func (a *app) loadFor(user supervisor.User) (err error) {
	if a.cfg, err = configs.Load(a.environ()); err != nil {
		return fault.With(fault.Usage, err)
	}
	a.sup, err = supervisor.New(a.cfg, user)
	return err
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
		agents, err := a.sup.Known(args...)
		if err != nil {
			return err
		}
		return run(cmd, agents)
	})
}

// onAgent runs a command whose first argument is an existing agent.
func (a *app) onAgent(run runFunc) runFunc {
	return a.loaded(func(cmd *cobra.Command, args []string) error {
		if _, err := a.sup.Known(args[0]); err != nil {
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

func (a *app) observe(ctx context.Context, scope fleet.Scope) (*fleet.Fleet, *fleet.Snapshot, error) {
	f := fleet.New(a.cfg)
	snap, err := f.Observe(ctx, scope)
	return f, snap, err
}

func (a *app) say(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fmt.Fprintln(os.Stderr, render.Lines(message))
}

func (a *app) ask(ctx context.Context, question string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	fmt.Fprint(os.Stderr, render.Lines(question)+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := a.stdin.ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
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
