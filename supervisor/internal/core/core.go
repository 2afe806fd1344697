// Package core owns the state that all features share: the settings, ca's files, the clock, the
// locks and the holds. A feature looks at an agent through it, and changes the agent's files through
// it, under the agent's lock and after looking again.
package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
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

// Clock is the only one that a feature reads or waits on. Its methods are as in package poll.
type Clock struct{ poll.Clock }

// Since returns how long ago a time was.
func (c Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Until looks until it is done, fails, or runs out of time.
func (c Clock) Until(ctx context.Context, w poll.Wait, look func() (done bool, err error)) error {
	return poll.Until(ctx, c.Clock, w, look)
}

// Soon reports whether a condition comes to hold in time. Nothing cuts it short.
func (c Clock) Soon(w poll.Wait, holds func() bool) bool { return poll.Soon(c.Clock, w, holds) }

// SoonGone gives a process that is on its way out the time to go, and reports whether it has.
func (c Clock) SoonGone(id proc.ID) bool {
	return c.Soon(timing.Exit, func() bool { return !id.Alive() })
}

// Pause waits for a length of time, unless ctx ends first.
func (c Clock) Pause(ctx context.Context, d time.Duration) error { return poll.Pause(ctx, c.Clock, d) }

// TimedOut turns the end of a deadline into exit code 5, with what was awaited.
func TimedOut(err error, format string, args ...any) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	awaited := advice.Errorf(format, args...)
	if wait, isLock := errors.AsType[state.LockWait](err); isLock {
		awaited = fmt.Errorf("%s, so %w", wait.Error(), awaited)
	}
	return api.Errorf(api.ExitTimeout, "timed out: %w", awaited)
}

// User is whoever gave the command. There may be nobody to tell or ask.
type User struct{ given api.User }

// Say shows progress or a warning.
func (u User) Say(format string, args ...any) {
	if u.given.Say != nil {
		u.given.Say(fmt.Sprintf(format, args...))
	}
}

// Warn shows an error that does not stop the command, if there is one.
func (u User) Warn(err error) {
	if err != nil {
		u.Say("%v", err)
	}
}

// HasTerminal reports whether the user is at a terminal of this machine.
func (u User) HasTerminal() bool { return u.given.Ask != nil }

// Confirm puts a yes-or-no question. With nobody to ask, the answer is no.
func (u User) Confirm(question string) bool {
	if u.given.Confirm != nil {
		return u.given.Confirm(question)
	}
	return u.HasTerminal() && u.given.Ask(question)
}
