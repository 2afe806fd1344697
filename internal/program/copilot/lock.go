package copilot

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/files"
)

// Lock is a process's claim on a session: the file inuse.<pid>.lock.
type Lock struct {
	PID  int
	Path string
}

// LockOf returns the lock that pid would hold on a session.
func (h Home) LockOf(session string, pid int) Lock {
	return Lock{pid, h.Session(session) + "/inuse." + strconv.Itoa(pid) + ".lock"}
}

// Locks returns the locks in a session's folder, live or not.
func (h Home) Locks(session string) ([]Lock, error) {
	names, err := files.Names(h.Session(session))
	var locks []Lock
	for _, name := range names {
		rest, isInUse := strings.CutPrefix(name, "inuse.")
		number, isLock := strings.CutSuffix(rest, ".lock")
		if pid, err := strconv.Atoi(number); isInUse && isLock && err == nil && pid > 0 {
			locks = append(locks, Lock{pid, h.Session(session) + "/" + name})
		}
	}
	return locks, err
}

// LockedBy returns those of the sessions on which a process started at the
// given time holds a lock.
func (h Home) LockedBy(pid int, started time.Time, sessions []string) []string {
	var held []string
	for _, id := range sessions {
		if h.LockOf(id, pid).MadeSince(started) {
			held = append(held, id)
		}
	}
	return held
}

// MadeSince reports whether the lock exists and is young enough to belong to
// a process started at that time. An older one names a reused pid.
func (l Lock) MadeSince(started time.Time) bool {
	info, err := os.Stat(l.Path)
	return err == nil && info.ModTime().After(started.Add(-clockSlack))
}

func (l Lock) hold() string { return strings.TrimSuffix(l.Path, ".lock") + ".hold" }

// Held reports whether some process has the lock's .hold file under flock.
// That proves the lock live, even from another pid namespace. Older Copilots
// make no such file, so false proves nothing.
func (l Lock) Held() bool {
	f, err := files.Open(l.hold())
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(unix.Flock(f.Fd(), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// Remove deletes a dead lock. The .hold goes first, so that an interrupted
// removal is found again.
func (l Lock) Remove() error {
	if err := files.Remove(l.hold()); err != nil {
		return err
	}
	return files.Remove(l.Path)
}

// Store returns the path of the database that all Copilots share.
func (h Home) Store() string { return string(h) + "/session-store.db" }

// StoreWriter reports whether the database is locked for writing right now,
// and by which pid if the system tells. It takes no lock itself.
func (h Home) StoreWriter() (pid int, locked bool) {
	// SQLite's lock bytes: the WAL write lock, and the 512 bytes at 1 GiB.
	for _, r := range []struct {
		suffix        string
		start, length int64
	}{{"-shm", 120, 1}, {"", 1 << 30, 512}} {
		f, err := files.Open(h.Store() + r.suffix)
		if err != nil {
			continue
		}
		// Asking about a read lock finds writers only.
		query := unix.Flock_t{Type: unix.F_RDLCK, Whence: io.SeekStart, Start: r.start, Len: r.length}
		err = unix.FcntlFlock(uintptr(f.Fd()), unix.F_GETLK, &query)
		f.Close()
		if err == nil && query.Type != unix.F_UNLCK {
			return max(int(query.Pid), 0), true
		}
	}
	return 0, false
}
