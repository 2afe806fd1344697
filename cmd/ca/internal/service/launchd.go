package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"howett.net/plist"

	"ca/internal/advice"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/poll"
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
	// Without it, reading an online-only file fails instead of fetching it. A tmux
	// server inherits this too.
	MaterializeDatalessFiles bool
	// Aqua is a desktop login, and Background is what a login over SSH has.
	LimitLoadToSessionType []string
}

func label(name string) string { return "local.ca." + name }

func (l launchd) path(name string) string {
	return filepath.Join(l.env.Get("HOME"), "Library", "LaunchAgents", label(name)+".plist")
}

func (l launchd) Files(job Job) []File {
	log := filepath.Join(l.stateDir, "service.log")
	a := agent{
		Label: label(job.Name), ProgramArguments: job.Argv, EnvironmentVariables: map[string]string{},
		StartInterval: int(job.Every / time.Second), RunAtLoad: job.Every == 0,
		AbandonProcessGroup: true, ProcessType: "Interactive", MaterializeDatalessFiles: true,
		StandardOutPath: log, StandardErrorPath: log, LimitLoadToSessionType: []string{"Aqua"},
	}
	// The login job needs the keychain, which only a desktop login unlocks.
	if job.Every > 0 {
		a.LimitLoadToSessionType = append(a.LimitLoadToSessionType, "Background")
	}
	for _, entry := range job.Env {
		key, value, _ := strings.Cut(entry, "=")
		a.EnvironmentVariables[key] = value
	}
	// Only a type that has no plist form can fail.
	text, _ := plist.MarshalIndent(a, plist.XMLFormat, "\t")
	return []File{{l.path(job.Name), string(text) + "\n"}}
}

// The domains of this user: with a desktop login, and with any login.
func desktop() string    { return fmt.Sprint("gui/", os.Getuid()) }
func background() string { return fmt.Sprint("user/", os.Getuid()) }

// exists asks about a domain, or about a job in one.
func (l launchd) exists(ctx context.Context, target string) bool {
	_, err := run(ctx, l.env, "launchctl", "print", target)
	return err == nil
}

// bootoutTime is how long launchd may take to let go of a job.
const bootoutTime = 10 * time.Second

func (l launchd) enable(ctx context.Context, job Job) error {
	// Loading the login job would run it now. launchd finds it at the next login.
	if err := os.MkdirAll(l.stateDir, 0o700); err != nil || job.Every == 0 {
		return err
	}
	wasLoaded := len(l.loadedAs(ctx, job.Name)) > 0
	if err := l.disable(ctx, job.Name); err != nil {
		return err
	}
	domain := desktop()
	if !l.exists(ctx, domain) {
		domain = background()
	}
	// bootout returns before the job is gone, and until then bootstrap fails.
	var last error
	wait := poll.Wait{Limit: bootoutTime, Every: 250 * time.Millisecond}
	_ = poll.Until(ctx, poll.System, wait, func() (bool, error) {
		_, last = run(ctx, l.env, "launchctl", "bootstrap", domain, l.path(job.Name))
		return last == nil || !wasLoaded, nil
	})
	return last
}

// loadedAs returns a job's name in each domain that has it.
func (l launchd) loadedAs(ctx context.Context, name string) []string {
	targets := []string{desktop() + "/" + label(name), background() + "/" + label(name)}
	return slices.DeleteFunc(targets, func(target string) bool { return !l.exists(ctx, target) })
}

func (l launchd) disable(ctx context.Context, name string) error {
	var errs []error
	for _, target := range l.loadedAs(ctx, name) {
		// The two domains share their jobs' names, so one bootout may do for both.
		if _, err := run(ctx, l.env, "launchctl", "bootout", target); err != nil && l.exists(ctx, target) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (l launchd) state(ctx context.Context, name string) (string, bool) {
	if len(l.loadedAs(ctx, name)) > 0 {
		return "loaded", true
	}
	return "loads at the next desktop login", name == Resume
}

func (l launchd) Advice(ctx context.Context, self string) []string {
	notes := []string{"for workspaces in a cloud folder, or in Documents or Desktop, give Full Disk Access to " +
		files.Real(self) + " in System Settings, under Privacy & Security; " +
		"under launchd it is ca that needs it, and not your terminal"}
	if !l.exists(ctx, desktop()) {
		notes = append(notes, fmt.Sprintf("nobody is logged in at the desktop, so the sweep runs in the background "+
			"until the next reboot; after that nothing runs until a desktop login, or until you run %s and %s over SSH",
			advice.CA("resume"), advice.CA("service", "install")))
	}
	return notes
}
