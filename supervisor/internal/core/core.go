// Package core owns the state that all features share: the settings, ca's files, the clock, the
// locks and the holds. A feature looks at an agent through it, and changes the agent's files through
// it, under the agent's lock and after looking again.
package core

import (
	"context"
	"fmt"
	"os"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// Core is one machine's agents, as one command has them.
type Core struct {
	*fleet.Fleet
	Locks  state.Locks
	Clock  Clock
	User   User
	Caller *Caller
	// Self is ca's own executable, which hosts and hooks run.
	Self string

	sight Sight
}

// Sight is how a command sees tmux and the processes. Outside tests it is the fleet itself.
type Sight interface {
	Observe(context.Context, fleet.Scope) (*fleet.Snapshot, error)
	Refresh(context.Context, *fleet.Stack) ([]program.Event, error)
}

// New returns the core of a fleet.
func New(f *fleet.Fleet, sight Sight, clock poll.Clock, user api.User) (*Core, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find ca's own executable: %w", err)
	}
	c := &Core{Fleet: f, sight: sight, Clock: Clock{clock}, User: User{user}, Self: stablePath(self, f.Config)}
	c.Locks = state.Locks{Dir: f.State, Clock: clock, Waiting: func(w state.LockWait) { c.User.Say("waiting: %v", w) }}
	c.Caller = &Caller{core: c}
	return c, nil
}

// stablePath prefers the name on PATH to the file behind it, which a package
// manager removes at the next upgrade.
func stablePath(self string, cfg *configs.Config) string {
	if link, ok := files.Executable("ca", environ.List(cfg.Environ()).Get("PATH")); ok && files.Same(link, self) {
		return link
	}
	return self
}

// Env returns the command's environment.
func (c *Core) Env() environ.List { return c.Config.Environ() }

// ReloadConfig reads the settings again.
func (c *Core) ReloadConfig() error {
	cfg, err := configs.Load(c.Env())
	if err == nil {
		c.Config = cfg
	}
	return api.WithCode(api.ExitUsage, err)
}

// Identify says who this machine is.
func (c *Core) Identify(context.Context) (who api.Identity, err error) {
	who.Hostname, _ = os.Hostname()
	who.ID, err = c.State.ID()
	return who, err
}
