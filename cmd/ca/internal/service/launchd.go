package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"howett.net/plist"

	"ca/internal/environ"
)

type launchd struct {
	env      environ.List
	stateDir string
}

// agent has the keys of launchd.plist(5).
type agent struct {
	Label                string
	ProgramArguments     []string
	EnvironmentVariables map[string]string
	StartInterval        int  `plist:",omitempty"`
	RunAtLoad            bool `plist:",omitempty"`
	// Without it launchd kills the job's process group when the job ends.
	AbandonProcessGroup bool
	// A tmux server inherits the type, and any other throttles its agents.
	ProcessType                        string
	StandardOutPath, StandardErrorPath string
}

func label(name string) string { return "local.ca." + name }

func (l launchd) path(name string) string {
	return filepath.Join(l.env.Get("HOME"), "Library", "LaunchAgents", label(name)+".plist")
}

func (l launchd) Files(job Job) []File {
	log := filepath.Join(l.stateDir, "service.log")
	a := agent{label(job.Name), job.Argv, map[string]string{}, int(job.Every / time.Second), job.Every == 0, true, "Interactive", log, log}
	for _, entry := range job.Env {
		key, value, _ := strings.Cut(entry, "=")
		a.EnvironmentVariables[key] = value
	}
	// Only a type that has no plist form can fail.
	text, _ := plist.MarshalIndent(a, plist.XMLFormat, "\t")
	return []File{{l.path(job.Name), string(text) + "\n"}}
}

func domain() string { return fmt.Sprint("gui/", os.Getuid()) }

func (l launchd) enable(ctx context.Context, job Job) error {
	// Loading the login job would run it now. launchd finds it at the next login.
	if err := os.MkdirAll(l.stateDir, 0o700); err != nil || job.Every == 0 {
		return err
	}
	if err := l.disable(ctx, job.Name); err != nil {
		return err
	}
	_, err := run(ctx, l.env, "launchctl", "bootstrap", domain(), l.path(job.Name))
	return err
}

func (l launchd) loaded(ctx context.Context, name string) bool {
	_, err := run(ctx, l.env, "launchctl", "print", domain()+"/"+label(name))
	return err == nil
}

func (l launchd) disable(ctx context.Context, name string) (err error) {
	if l.loaded(ctx, name) {
		_, err = run(ctx, l.env, "launchctl", "bootout", domain()+"/"+label(name))
	}
	return err
}

func (l launchd) state(ctx context.Context, name string) (string, bool) {
	if l.loaded(ctx, name) {
		return "loaded", true
	}
	return "loads at the next login", name == Resume
}
