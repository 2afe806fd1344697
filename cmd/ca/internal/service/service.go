// Package service schedules ca with the user's service manager: systemd on
// Linux, launchd on macOS.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"ca/internal/advice"
	"ca/internal/environ"
	"ca/internal/files"
)

// The jobs' names.
const (
	Sweep  = "doctor"
	Resume = "resume"
)

// Job is a command to schedule.
type Job struct {
	Name, Description string
	Argv              []string
	Env               environ.List
	// Every is how often it runs. With 0 it runs once, at login.
	Every time.Duration
}

// File is one that a manager reads.
type File struct{ Path, Text string }

// Manager is one service manager's way of doing things.
type Manager interface {
	// Files returns a job's files. Their paths depend on its name alone.
	Files(job Job) []File
	// Advice is what the user has yet to do or know. self is ca's executable.
	Advice(ctx context.Context, self string) []string
	enable(ctx context.Context, job Job) error
	disable(ctx context.Context, name string) error
	// state returns the manager's word for the job, and whether it will run.
	state(ctx context.Context, name string) (word string, active bool)
}

// For returns the manager of that name for the user who has the environment.
// stateDir is where a manager with no log of its own keeps the output.
func For(name string, env environ.List, stateDir string) (Manager, error) {
	switch name {
	case "systemd":
		return systemd{env}, nil
	case "launchd":
		return launchd{env, stateDir}, nil
	}
	return nil, fmt.Errorf("%q is not a service manager; use systemd or launchd", name)
}

// Install writes a job's files and has the manager take them up. If it will
// not, the files are put back as they were.
func Install(ctx context.Context, m Manager, job Job) (err error) {
	for _, f := range m.Files(job) {
		before, readErr := files.Read(f.Path, 1<<20)
		defer func() {
			if err != nil && readErr == nil {
				_ = files.Write(f.Path, before)
			} else if err != nil && files.Missing(readErr) {
				_ = files.Remove(f.Path)
			}
		}()
		if err := files.Write(f.Path, []byte(f.Text)); err != nil {
			return err
		}
	}
	if err := m.enable(ctx, job); err != nil {
		return advice.Errorf("%w\nnothing was installed; with no service manager, run %s from cron",
			err, advice.CA("doctor", "--fix", "--quiet"))
	}
	return nil
}

// Status is where one job stands.
type Status struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Active    bool   `json:"active"`
	// State is in the manager's own words.
	State string   `json:"state"`
	Files []string `json:"files"`
}

func installed(m Manager, name string) []string {
	paths := []string{}
	for _, f := range m.Files(Job{Name: name, Every: time.Second}) {
		if files.Exists(f.Path) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// StatusOf asks the manager about a job.
func StatusOf(ctx context.Context, m Manager, name string) Status {
	s := Status{Name: name, State: "not installed", Files: installed(m, name)}
	s.Installed = len(s.Files) > 0
	if s.Installed {
		s.State, s.Active = m.state(ctx, name)
	}
	return s
}

// Uninstall removes a job's files, even if the manager cannot be reached, and
// returns their paths.
func Uninstall(ctx context.Context, m Manager, name string) ([]string, error) {
	paths := installed(m, name)
	if len(paths) == 0 {
		return nil, nil
	}
	err := m.disable(ctx, name)
	for _, path := range paths {
		err = errors.Join(err, files.Remove(path))
	}
	return paths, err
}

func run(ctx context.Context, env environ.List, program string, args ...string) (string, error) {
	bin, found := files.Executable(program, env.Get("PATH"))
	if !found {
		return "", fmt.Errorf("%s is not on PATH", program)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, args...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	said := strings.TrimSpace(string(out))
	if err != nil {
		err = fmt.Errorf("%s %s failed (%w): %s", program, strings.Join(args, " "), err, said)
	}
	return said, err
}

// EnvMode is the hidden argument that makes ca call PrintEnv.
const EnvMode = "__env"

// envMark sets the environment apart from whatever an rc file prints.
const envMark = "\x00ca-environment\x00"

// PrintEnv writes this process's environment for LoginEnv.
func PrintEnv() error {
	_, err := os.Stdout.WriteString(envMark + strings.Join(os.Environ(), "\x00") + envMark)
	return err
}

// LoginEnv returns the environment of the user's login shell, which has the
// tokens and PATH that a service lacks. self is ca's executable. With an error
// it returns env as it is.
func LoginEnv(ctx context.Context, self string, env environ.List) (environ.List, error) {
	shell := cmp.Or(env.Get("SHELL"), "/bin/sh")
	// People set PATH in .zshrc, which only an interactive shell reads. But one
	// that ends in `exec tmux` never gets to the command.
	for _, flags := range [][]string{{"-i", "-l", "-c"}, {"-l", "-c"}, {"-c"}} {
		limited, cancel := context.WithTimeout(ctx, 20*time.Second)
		cmd := exec.CommandContext(limited, shell, append(flags, `exec "$CA_SELF" `+EnvMode)...)
		cmd.Env, cmd.Dir, cmd.WaitDelay = env.With("CA_SELF="+self), "/", time.Second
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		out, _ := cmd.Output()
		cancel()
		if parts := strings.Split(string(out), envMark); len(parts) == 3 {
			return environ.List(strings.Split(parts[1], "\x00")).Without("CA_SELF", "SHLVL", "_"), nil
		}
	}
	return env, fmt.Errorf("the login shell %s gave no environment, so agents get the service's; check its rc files",
		shell)
}
