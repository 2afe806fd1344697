package copilot

import (
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/files"
)

// lock is a process's claim on a session: the file inuse.<pid>.lock.
type lock struct {
	pid  int
	path string
}

// lockOf returns the lock that pid would hold on a session.
func (h Home) lockOf(session string, pid int) lock {
	return lock{pid, h.session(session) + "/inuse." + strconv.Itoa(pid) + ".lock"}
}

// locks returns the locks in a session's folder, live or not.
func (h Home) locks(session string) ([]lock, error) {
	names, err := files.Names(h.session(session))
	var locks []lock
	for _, name := range names {
		rest, isInUse := strings.CutPrefix(name, "inuse.")
		number, isLock := strings.CutSuffix(rest, ".lock")
		if pid, err := strconv.Atoi(number); isInUse && isLock && err == nil && pid > 0 {
			locks = append(locks, lock{pid, h.session(session) + "/" + name})
		}
	}
	return locks, err
}

// madeSince reports whether the lock exists and is young enough to belong to
// a process started at that time. An older one names a reused pid.
func (l lock) madeSince(started time.Time) bool {
	info, err := os.Stat(l.path)
	return err == nil && info.ModTime().After(started.Add(-clockSlack))
}

func (l lock) holdPath() string { return strings.TrimSuffix(l.path, ".lock") + ".hold" }

// held reports whether some process has the lock's .hold file under flock.
// That proves the lock live, even from another pid namespace. Older Copilots
// make no such file, so false proves nothing.
func (l lock) held() bool { return files.IsLocked(l.holdPath()) }

// owned is for a session that the process with the lock's pid is known to have
// opened. It reports whether that process has locked it, without the clock.
func (l lock) owned() bool {
	return files.Exists(l.path) && (l.held() || !files.Exists(l.holdPath()))
}

// Store implements program.SharedStore.
func (h Home) Store() string { return string(h) + "/session-store.db" }

// StoreWriter implements program.SharedStore.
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
