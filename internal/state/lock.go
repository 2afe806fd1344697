package state

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// Locks are flocks, which the kernel drops when their holder dies. Their files
// are never removed, since two processes could then lock different files of
// one name. To rule out deadlock they are taken in the order that they have
// here, and several agents' in order of name.

// LockMigration keeps migrations apart.
func (d Dir) LockMigration(ctx context.Context) (unlock func(), err error) {
	return d.lock(ctx, "migration")
}

// LockSend queues the senders to one agent.
func (d Dir) LockSend(ctx context.Context, name string) (unlock func(), err error) {
	return d.lock(ctx, "send."+name)
}

// LockAgent guards every change to an agent.
func (d Dir) LockAgent(ctx context.Context, name string) (unlock func(), err error) {
	return d.lock(ctx, "agent."+name)
}

// LockSession keeps two agents, or a start and a repair, from both finding a
// session free. Sessions share 256 files.
func (d Dir) LockSession(ctx context.Context, id string) (unlock func(), err error) {
	return d.lock(ctx, "session."+id[:2])
}

// startSlots is how many Copilots may start at once. With more, each takes
// several times as long and they contend for their shared database.
const startSlots = 2

// LockStart takes one of the start slots.
func (d Dir) LockStart(ctx context.Context) (unlock func(), err error) {
	var slots []string
	for i := range startSlots {
		slots = append(slots, "start."+strconv.Itoa(i))
	}
	return d.lock(ctx, slots...)
}

// lock waits for any one of the named locks.
func (d Dir) lock(ctx context.Context, names ...string) (func(), error) {
	dir := string(d) + "/locks"
	err := os.MkdirAll(dir, 0o700)
	for pause := 5 * time.Millisecond; err == nil; pause = min(pause*2, 50*time.Millisecond) {
		for _, name := range names {
			lock := flock.New(dir+"/"+name+".lock", flock.SetPermissions(0o600))
			var locked bool
			if locked, err = lock.TryLock(); locked {
				return func() { _ = lock.Unlock() }, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil, fmt.Errorf("cannot take a lock: %w; make %s writable", err, d)
}
