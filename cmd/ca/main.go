// Command ca supervises named GitHub Copilot CLI agents in tmux.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"ca/configs"
	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/hooks"
	"ca/internal/render"
	"ca/internal/service"
	"ca/supervisor"
)

func main() {
	err := run(os.Args)
	if errors.Is(err, context.Canceled) && !errors.Is(err, errShown) {
		err = errors.New("interrupted; `ca ls` shows where things stand")
	}
	if err != nil && !errors.Is(err, errShown) {
		fmt.Fprintln(os.Stderr, "ca:", render.Lines(err.Error()))
	}
	os.Exit(int(fault.CodeOf(err)))
}

// errShown carries an exit code for trouble that has been reported already.
var errShown = errors.New("see above")

func run(argv []string) error {
	switch args := argv[1:]; {
	case len(args) == 3 && args[0] == fleet.HostMode:
		return supervisor.Host(args[2])
	case len(args) == 1 && args[0] == service.EnvMode:
		return service.PrintEnv()
	case len(args) == 1 && args[0] == hooks.Mode:
		cfg, err := configs.Load(os.Environ())
		if err == nil {
			hooks.Run(cfg, hooks.Timeout)
		}
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// The first Ctrl+C stops cleanly, and a second one at once.
	context.AfterFunc(ctx, stop)
	return newApp().execute(ctx, filepath.Base(argv[0]), argv[1:])
}
