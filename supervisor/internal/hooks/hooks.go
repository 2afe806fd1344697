// Package hooks runs the user's commands when something happens to an agent.
//
// Each event gets a detached process, ca in a hidden mode, which reads the
// config afresh. So a slow hook holds nothing up, and a changed hook applies
// to agents that have been running for weeks.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/render"
	"ca/supervisor/internal/terminate"
)

// Mode is the hidden argument that makes ca run an event's hooks.
const Mode = "__hook"

// Name is an event's, as the config has it.
type Name string

// The events.
const (
	OnCreate  Name = "on_create"
	OnStart   Name = "on_start"
	OnAttach  Name = "on_attach"
	OnWaiting Name = "on_waiting"
	OnIdle    Name = "on_idle"
	OnCrash   Name = "on_crash"
)

// Event is what a hook is told, through its environment and no other way.
type Event struct {
	Name                              Name
	Agent, Session, Workspace, Reason string
	// Request is the id of what the agent asks. Text is its words, or else those of
	// the reply or the error that ended a turn.
	Request, Text string
}

// EventVariable holds the event's name, and so marks whatever a hook runs.
const EventVariable = "CA_EVENT"

// maxText keeps CA_TEXT, in characters, well within what an environment can hold.
const maxText = 8000

// In returns env with the event's variables.
func (e Event) In(env environ.List) environ.List {
	return env.With(EventVariable+"="+string(e.Name), "CA_AGENT="+e.Agent, "CA_SESSION="+e.Session, "CA_WORKSPACE="+e.Workspace,
		"CA_REASON="+render.Lines(e.Reason), "CA_REQUEST="+e.Request, "CA_TEXT="+render.Lines(render.Start(e.Text, maxText)))
}

// DescribeEnd tells on_idle how a turn ended. One that left no outcome was cut short.
func (e *Event) DescribeEnd(outcome api.TurnOutcome, turn program.Turn) {
	e.Reason, e.Text = string(cmp.Or(outcome, api.TurnInterrupted)), turn.Error
	if outcome == api.TurnDone {
		e.Text = turn.Reply.Text
	}
}

// Fire starts the process that runs the event's hooks. self is ca's own
// executable, and env must lead it to the settings. The caller reaps the process.
func Fire(self string, env environ.List, e Event) (*os.Process, error) {
	cmd := exec.Command(self, Mode)
	cmd.Env = e.In(env)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	return cmd.Process, err
}

// Timeout is how long each command may run.
const Timeout = time.Minute

// Run runs the hooks for the event that the environment describes, in order,
// and journals those that fail or are slow.
func Run(cfg *configs.Config, timeout time.Duration) {
	env := environ.List(cfg.Environ())
	event, agent := env.Get(EventVariable), env.Get("CA_AGENT")
	for _, command := range cfg.Hooks(agent, event) {
		began := time.Now()
		err := run(command, env, timeout)
		if took := time.Since(began); err == nil && took > timeout/6 {
			err = fmt.Errorf("was slow: it took %s", took.Round(time.Second))
		}
		if err != nil {
			journal.In(cfg.StateDir).Add(journal.Entry{Agent: agent, Kind: journal.Hook, Session: env.Get("CA_SESSION"), Evidence: event + " " + err.Error()})
		}
	}
}

func run(command string, env environ.List, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := shell(ctx, command, env)
	output, err := files.Scratch()
	if err == nil {
		defer output.Close()
		cmd.Stderr = output
	}
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("was killed after %s", timeout)
	default:
		said, _ := io.ReadAll(io.NewSectionReader(output, 0, 500))
		return fmt.Errorf("failed (%w): %s", err, strings.TrimSpace(string(said)))
	}
}

// shell prepares a hook's command, which ctx ends with all that it has started.
func shell(ctx context.Context, command string, env environ.List) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	// A hook may start another agent, which must not get the settings of this one's launch.
	cmd.Env, cmd.SysProcAttr = configs.WithoutSettings(env), &syscall.SysProcAttr{Setsid: true}
	if dir := env.Get("CA_WORKSPACE"); files.CheckDir(dir) == nil {
		cmd.Dir = dir
	}
	cmd.Cancel = func() error { return terminate.KillChildGroup(cmd.Process.Pid) }
	return cmd
}

// SetupTimeout is how long a command that RunShown runs may take: enough for an install.
const SetupTimeout = 30 * time.Minute

// RunShown runs a command that the user waits for, and gives show each line of its
// output as it comes. started is told its pid.
func RunShown(ctx context.Context, command string, env environ.List, started func(pid int), show func(line string)) error {
	limited, cancel := context.WithTimeout(ctx, SetupTimeout)
	defer cancel()
	output, err := files.Scratch()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := shell(limited, command, env)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	started(cmd.Process.Pid)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	lines := follower{file: output, show: show}
	for {
		select {
		case <-time.After(100 * time.Millisecond):
			lines.read(false)
		case err := <-ended:
			if lines.read(true); err != nil && ctx.Err() == nil && limited.Err() != nil {
				return fmt.Errorf("it was killed after %s", duration.Text(SetupTimeout))
			}
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// follower shows the lines of a file as it grows.
type follower struct {
	file   *os.File
	offset int64
	show   func(string)
}

// read leaves a line that has no end yet, unless it is the last.
func (f *follower) read(last bool) {
	const longest = 4 << 10
	info, err := f.file.Stat()
	if err != nil || info.Size() == f.offset {
		return
	}
	_ = logtail.Forward(f.file, f.offset, info.Size(), longest, func(l logtail.Line) error {
		if !l.Open || last {
			// A progress bar draws over itself, and only its last state is of use.
			text := strings.TrimRight(string(l.Head), "\r")
			f.show(ansi.Strip(text[strings.LastIndex(text, "\r")+1:]))
			f.offset = l.End + 1
		}
		return nil
	})
}
