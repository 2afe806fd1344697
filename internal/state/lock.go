package state

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/proc"
)

// Locks are flocks, which the kernel drops when their holder dies. Their files
// are never removed, since two processes could then lock different files of
// one name. To rule out deadlock they are taken in the order of the methods
// here, and several agents' in order of name.
type Locks struct {
	Dir   Dir
	Clock poll.Clock
	// Waiting, if set, is told once a wait has lasted a second.
	Waiting func(LockWait)
}

// LockWait is a wait for a lock. It is also the error of one that was given up.
type LockWait struct {
	// For is what the lock guards, and Holder is who has it.
	For, Holder string
	// Err is why the wait ended, and nil while it goes on.
	Err error
}

func (w LockWait) Error() string { return w.Holder + " holds the lock on " + w.For }
func (w LockWait) Unwrap() error { return w.Err }

// Migration keeps migrations apart.
func (l Locks) Migration(ctx context.Context) (unlock func(), err error) {
	return l.take(ctx, "migrations", "migration")
}

// Send queues the senders to one agent.
func (l Locks) Send(ctx context.Context, name string) (unlock func(), err error) {
	return l.take(ctx, "sending to "+name, "send."+name)
}

// Agent guards every change to an agent.
func (l Locks) Agent(ctx context.Context, name string) (unlock func(), err error) {
	return l.take(ctx, name, "agent."+name)
}

// Agents is Agent for several. Where a disk ignores case, two names may have one file, which is
// then taken once.
func (l Locks) Agents(ctx context.Context, names ...string) (unlock func(), err error) {
	var unlocks []func()
	unlock = func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}
	inOrder := slices.SortedFunc(slices.Values(names), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
	})
	var held []os.FileInfo
	for _, name := range inOrder {
		file, _ := os.Stat(l.path("agent." + name))
		if slices.ContainsFunc(held, func(other os.FileInfo) bool { return os.SameFile(file, other) }) {
			continue
		}
		one, err := l.Agent(ctx, name)
		if err != nil {
			unlock()
			return nil, err
		}
		file, _ = os.Stat(l.path("agent." + name))
		unlocks, held = append(unlocks, one), append(held, file)
	}
	return unlock, nil
}

// Config keeps two edits of config.toml apart. No other lock is taken under it.
func (l Locks) Config(ctx context.Context) (unlock func(), err error) {
	return l.take(ctx, "the config", "config")
}

// Session keeps two agents, or a start and a repair, from both finding a session free. Its file is
// named after the end of the id, since some ids begin with the time. A session that has no id yet
// is nobody else's, and needs no lock.
func (l Locks) Session(ctx context.Context, id string) (unlock func(), err error) {
	if id == "" {
		return func() {}, nil
	}
	return l.take(ctx, "session "+id, "session."+id[max(len(id)-4, 0):])
}

// startSlots is how many programs may start at once. With more, each takes
// several times as long and they contend for their shared database.
const startSlots = 2

// Start takes one of the start slots.
func (l Locks) Start(ctx context.Context) (unlock func(), err error) {
	var slots []string
	for i := range startSlots {
		slots = append(slots, "start."+strconv.Itoa(i))
	}
	return l.take(ctx, "starting agents", slots...)
}

func (l Locks) path(name string) string { return string(l.Dir) + "/locks/" + name + ".lock" }

// take waits for any one of the named locks.
func (l Locks) take(ctx context.Context, guarded string, names ...string) (func(), error) {
	self, _ := proc.Lookup(os.Getpid())
	began, told := l.Clock.Now(), l.Waiting == nil
	var unlock func()
	err := poll.Until(ctx, l.Clock, lockWait, func() (_ bool, err error) {
		unlock, err = l.try(self.ID, names)
		if unlock == nil && !told && l.Clock.Now().Sub(began) >= time.Second {
			// A command that starts several agents also queues behind itself.
			holder := l.otherHolder(self.ID, names)
			told = holder != ""
			if told {
				l.Waiting(LockWait{For: guarded, Holder: holder})
			}
		}
		return unlock != nil, err
	})
	switch {
	case err == nil:
		return unlock, nil
	case ctx.Err() != nil:
		return nil, LockWait{guarded, l.otherHolder(proc.ID{}, names), ctx.Err()}
	}
	return nil, fmt.Errorf("cannot take a lock: %w; make %s writable", err, l.Dir)
}

var lockWait = poll.Wait{Limit: poll.Forever, Every: 5 * time.Millisecond, Slowest: 50 * time.Millisecond}

// try returns no unlock if every one of the locks is held.
func (l Locks) try(self proc.ID, names []string) (unlock func(), _ error) {
	if err := os.MkdirAll(string(l.Dir)+"/locks", 0o700); err != nil {
		return nil, err
	}
	for _, name := range names {
		lock := flock.New(l.path(name), flock.SetPermissions(0o600))
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			// The lock holds even if a full disk keeps it from being signed.
			_ = os.WriteFile(l.path(name), fmt.Appendln(nil, self.PID, self.Start), 0o600)
			return func() { _ = lock.Unlock() }, nil
		}
	}
	return nil, nil
}

// otherHolder describes a holder of the locks that is not self, or returns "".
func (l Locks) otherHolder(self proc.ID, names []string) string {
	for _, name := range names {
		var id proc.ID
		signature, _ := files.Read(l.path(name), 64)
		_, _ = fmt.Sscan(string(signature), &id.PID, &id.Start)
		argv := proc.Argv(id.PID)
		switch {
		case !id.Alive() || len(argv) == 0:
			// A full disk may have kept the holder from signing.
			return "another ca"
		case id != self:
			return fmt.Sprintf("`%s` (pid %d)", commandName(argv), id.PID)
		}
	}
	return ""
}

// commandName leaves out the arguments, which may be a prompt.
func commandName(argv []string) string {
	name := filepath.Base(argv[0])
	if len(argv) > 1 && !strings.HasPrefix(argv[1], "-") {
		name += " " + argv[1]
	}
	return name
}
