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

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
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
	if len(argv) > 1 {
		if m, isMode := modes[argv[1]]; isMode && m.args == len(argv[2:]) {
			return m.run(context.Background(), argv[2:])
		}
	}
	return interruptible(func(ctx context.Context, args []string) error {
		return newApp().execute(ctx, filepath.Base(argv[0]), args)
	})(context.Background(), argv[1:])
}

// interruptible makes the signals that ask ca to stop cancel a function's context.
func interruptible(run func(context.Context, []string) error) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		// Most commands are then over before the first collection.
		debug.SetGCPercent(200)
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		// A reader that has had enough must not cut a drain short. With a handler, a
		// write to its closed pipe only fails.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		// The first Ctrl+C stops cleanly, and a second one at once.
		context.AfterFunc(ctx, stop)
		return run(ctx, args)
	}
}
