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

// runFar reports whether the arguments are those of such a run.
func runFar(ctx context.Context, args []string) (bool, error) {
	login := &farLogin{given: os.Environ()}
	defer login.refreshing.Wait()
	switch {
	case len(args) == 1 && args[0] == remote.ServeFlag:
		return true, remote.Server{Version: version(), Home: login.given.Get("HOME"), Open: login.open}.Serve(ctx)
	case len(args) != 2 || args[0] != remote.AttachFlag:
		return false, nil
	}
	up, err := remote.Attachment(args[1])
	if err != nil {
		return true, fmt.Errorf("%s is only for ca's own use: %w", args[0], err)
	}
	machine, err := login.open(ctx, api.Acts, api.User{Say: newApp().say})
	if err != nil {
		return true, err
	}
	return true, becomeClient(machine.Attach(ctx, up))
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

// loginLasts is how long the login shell's word is taken to hold.
const loginLasts = 10 * time.Minute

func (l *farLogin) open(ctx context.Context, need api.Need, user api.User) (api.Here, error) {
	cfg, err := l.settings(ctx, need, user)
	if err != nil {
		return nil, api.WithCode(api.ExitUsage, err)
	}
	return supervisor.New(cfg, user)
}

// settings spares a look the login shell, which can take seconds, by keeping the variables that
// lead to the fleet. Those are no secrets.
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
