package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"ca/cmd/ca/internal/service"
	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/remote"
	"ca/supervisor"
)

// What ca does when another machine's ca has run it through ssh.

// runFar reports whether the arguments are those of such a run.
func runFar(ctx context.Context, args []string) (bool, error) {
	login := &farLogin{given: os.Environ()}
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
	machine, err := login.open(ctx, remote.Acts, api.User{Say: newApp().say})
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
}

// loginLasts is how long a change to the rc files may go unnoticed by a command that only looks.
const loginLasts = 10 * time.Minute

func (l *farLogin) open(ctx context.Context, need remote.Need, user api.User) (api.Machine, error) {
	cfg, err := l.settings(ctx, need, user)
	if err != nil {
		return nil, api.WithCode(api.ExitUsage, err)
	}
	return supervisor.New(cfg, user)
}

// settings spares a look the login shell, which can take seconds, by keeping the variables that
// lead to the fleet. Those are no secrets.
func (l *farLogin) settings(ctx context.Context, need remote.Need, user api.User) (*configs.Config, error) {
	path := filepath.Join(l.given.Get("HOME"), ".cache", "ca", "login")
	if info, err := os.Stat(path); need == remote.Looks && err == nil && time.Since(info.ModTime()).Abs() < loginLasts {
		if kept, err := files.Read(path, 1<<20); err == nil && len(kept) > 0 {
			return configs.Load(configs.Relocated(l.given, strings.Split(string(kept), "\x00")))
		}
	}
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
			user.Say(err.Error())
		}
		l.whole, l.read = whole, time.Now()
	}
	cfg, err := configs.Load(l.whole)
	if err == nil {
		_ = files.WriteCache(path, []byte(strings.Join(l.whole.Only("PATH").With(cfg.Locators()...), "\x00")))
	}
	return cfg, err
}
