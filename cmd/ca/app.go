package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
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

// println prints one line of results.
func (a *app) println(format string, args ...any) {
	fmt.Println(render.Line(fmt.Sprintf(format, args...)))
}

func printJSON[T any](value T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

// orNull turns a zero value into JSON's null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// show prints one outcome as it arrives. Failures are left for conclude.
func (a *app) show(o supervisor.Outcome) {
	if a.json || o.Err != nil {
		return
	}
	line := o.Name + ": " + o.Result
	if o.Session != "" {
		line += " on session " + o.Session
	}
	switch fleet.State(o.State) {
	case fleet.Waiting:
		line += fmt.Sprintf(", waiting at a dialog (%s)", o.Detail)
	case fleet.Unknown:
		line += ", but " + o.Detail
	case fleet.Idle:
		line += ", ready"
	case fleet.Working, fleet.Starting:
		line += ", " + o.State
	}
	a.println("%s", line)
}

// conclude prints the outcomes if JSON was asked for, and returns their errors.
func (a *app) conclude(outcomes ...supervisor.Outcome) error {
	var errs []error
	seen := map[string]bool{}
	for _, o := range outcomes {
		// A missing tmux fails every agent in the same words.
		if o.Err != nil && !seen[o.Err.Error()] {
			seen[o.Err.Error()], errs = true, append(errs, o.Err)
		}
	}
	if a.json {
		errs = append(errs, printJSON(append([]supervisor.Outcome{}, outcomes...)))
	}
	return errors.Join(errs...)
}

// showAll is show and conclude, for outcomes that arrive together.
func (a *app) showAll(outcomes ...supervisor.Outcome) error {
	for _, o := range outcomes {
		a.show(o)
	}
	return a.conclude(outcomes...)
}
