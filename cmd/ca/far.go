package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"ca/cmd/ca/internal/remote"
	"ca/cmd/ca/internal/service"
	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/supervisor"
)

// What ca does when another machine's ca has run it through ssh.

func serveFar(ctx context.Context, _ []string) error {
	login := &farLogin{given: os.Environ()}
	defer login.refreshing.Wait()
	return remote.Server{Version: version(), Home: login.given.Get("HOME"), Open: login.open}.Serve(ctx)
}

func attachFar(ctx context.Context, args []string) error {
	up, err := remote.Attachment(args[0])
	if err != nil {
		return fmt.Errorf("%s is only for ca's own use: %w", remote.AttachFlag, err)
	}
	login := &farLogin{given: os.Environ()}
	here, err := login.open(ctx, api.Acts, api.User{Say: newApp().say})
	if err != nil {
		return err
	}
	return becomeClient(here.Attach(ctx, up))
}

// farLogin is the environment that the user has on this machine. ssh's own lacks what rc files
// set: tokens, PATH, and perhaps the variables that say where the fleet is.
type farLogin struct {
	given environ.List

	mu    sync.Mutex
	whole environ.List
	read  time.Time
	// refreshing is for a look that has found the kept variables old.
	refreshing sync.WaitGroup
}

// loginLasts is how long the login shell's environment is reused.
const loginLasts = 10 * time.Minute

func (l *farLogin) open(ctx context.Context, need api.Need, user api.User) (api.Here, error) {
	cfg, err := l.settings(ctx, need, user)
	if err != nil {
		return nil, api.WithCode(api.ExitUsage, err)
	}
	return supervisor.New(cfg, user)
}

// settings does not run the login shell for a verb that only looks, since that can take seconds. It
// uses the variables that lead to the fleet, which are kept in a file and hold no secrets.
func (l *farLogin) settings(ctx context.Context, need api.Need, user api.User) (*configs.Config, error) {
	kept, err := files.Read(l.keptPath(), 1<<20)
	if need == api.Acts || err != nil || len(kept) == 0 {
		return l.wholeSettings(ctx, user.Say)
	}
	if info, err := os.Stat(l.keptPath()); err == nil && time.Since(info.ModTime()).Abs() > loginLasts {
		// The new time keeps other looks from doing the same.
		_ = os.Chtimes(l.keptPath(), time.Now(), time.Now())
		l.refreshing.Go(func() { _, _ = l.wholeSettings(context.WithoutCancel(ctx), func(string) {}) })
	}
	return configs.Load(configs.Relocated(l.given, strings.Split(string(kept), "\x00")))
}

func (l *farLogin) keptPath() string {
	return filepath.Join(l.given.Get("HOME"), ".cache", "ca", "login")
}

func (l *farLogin) wholeSettings(ctx context.Context, say func(string)) (*configs.Config, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.whole == nil || time.Since(l.read) > loginLasts {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		whole, err := service.LoginEnv(ctx, self, l.given)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			say(err.Error())
		}
		l.whole, l.read = whole, time.Now()
	}
	cfg, err := configs.Load(l.whole)
	if err == nil {
		_ = files.WriteCache(l.keptPath(), []byte(strings.Join(l.whole.Only("PATH").With(cfg.Locators()...), "\x00")))
	}
	return cfg, err
}
