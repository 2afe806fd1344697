// Command ca supervises named coding agents in tmux.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"ca/cmd/ca/internal/service"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
	"ca/supervisor"
)

func main() {
	err := run(os.Args)
	if errors.Is(err, context.Canceled) && !errors.Is(err, errShown) {
		err = advice.Errorf("interrupted; %s shows where things stand", advice.CA("ls"))
	}
	if err != nil && !errors.Is(err, errShown) {
		fmt.Fprintln(os.Stderr, "ca:", render.Lines(err.Error()))
	}
	os.Exit(int(api.CodeOf(err)))
}

// errShown carries an exit code for trouble that has been reported already.
var errShown = errors.New("see above")

func run(argv []string) error {
	if isHelper, err := supervisor.RunHelper(argv[1:]); isHelper {
		return err
	}
	if len(argv) == 2 && argv[1] == service.EnvMode {
		return service.PrintEnv()
	}
	// Most commands are then over before the first collection.
	debug.SetGCPercent(200)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A reader that has had enough must not cut a drain short. With a handler, a
	// write to its closed pipe only fails.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// The first Ctrl+C stops cleanly, and a second one at once.
	context.AfterFunc(ctx, stop)
	if isFar, err := runFar(ctx, argv[1:]); isFar {
		return err
	}
	return newApp().execute(ctx, filepath.Base(argv[0]), argv[1:])
}
