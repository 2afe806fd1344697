package copilot

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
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

// Claims implements program.Sessions. Copilot cannot be asked: its own in-use
// flag is unreliable, and its locks outlive a SIGKILL.
func (h Home) Claims(id string, running program.Running) (claims []program.Claim, stale []program.StaleLock, err error) {
	for _, server := range running.Servers {
		if inner := server.Inner(); sdkAttached(inner.Log, id) {
			evidence := filepath.Base(inner.Log) + " says that an SDK client attached to the session"
			claims = append(claims, program.Claim{ID: inner.ID, Label: server.Label, Evidence: evidence})
		}
	}
	locks, err := h.locks(id)
	for _, l := range locks {
		if slices.Contains(running.Holding, l.pid) {
			continue
		}
		if claim, dead := h.judge(l, running.ByPID[l.pid]); dead == "" {
			claims = append(claims, claim)
		} else {
			stale = append(stale, program.StaleLock{PID: l.pid, Path: l.path, Evidence: dead})
		}
	}
	return claims, stale, err
}

// sdkAttached reports whether an SDK server's log says that it opened a
// session. It takes no lock on a resumed session, logs only the id's hash,
// and logs nothing when it lets go, so it counts as a holder until it exits.
func sdkAttached(path, session string) bool {
	mark := fmt.Appendf(nil, "] SDK session attached: sha256:%x", sha256.Sum256([]byte(session)))
	attached := false
	scanLog(path, func(line []byte) bool {
		attached = bytes.Contains(line, mark)
		return !attached
	})
	return attached
}

// judge returns a lock's holder, or why it has none. known is the instance that
// had the pid at the last look, which the lock may be younger than.
func (h Home) judge(l lock, known *program.Instance) (claim program.Claim, dead string) {
	claim.Evidence = "it holds " + filepath.Base(l.path)
	if known != nil && known.Inner().Alive() && (l.madeSince(known.Inner().Started) || l.held()) {
		claim.ID, claim.Label = known.Inner().ID, known.Label
		return claim, ""
	}
	p, alive := proc.Lookup(l.pid)
	argv := proc.Argv(l.pid)
	claim.ID, claim.Label = proc.ID{PID: l.pid, Start: p.Start}, "unknown program"
	if len(argv) > 0 {
		claim.Label = filepath.Base(argv[0])
	}
	switch {
	case l.held():
		return claim, ""
	case !alive:
		return claim, fmt.Sprintf("pid %d is not running", l.pid)
	case !l.madeSince(p.Started):
		return claim, fmt.Sprintf("pid %d is now %s, started after the lock was made", l.pid, claim.Label)
	case h.embedsCopilot(p, argv):
		return claim, ""
	}
	return claim, fmt.Sprintf("pid %d is now %s, which is not Copilot", l.pid, claim.Label)
}

// embedsCopilot also recognises an app that runs Copilot's runtime inside itself.
func (h Home) embedsCopilot(p proc.Process, argv []string) bool {
	if len(argv) == 0 {
		return proc.Mine(p.PID)
	}
	c, _ := kit.CommandOf(argv)
	isNamedSo := isCopilot(c, nil) || strings.Contains(strings.ToLower(filepath.Base(argv[0])), "copilot")
	return isNamedSo || h.logFinder(proc.Local).find(program.Member{Process: p}, false) != ""
}

// LockLeftBy implements program.Locker.
func (h Home) LockLeftBy(pid int, id string) (program.StaleLock, bool) {
	l := h.lockOf(id, pid)
	_, reused := proc.Lookup(pid)
	return program.StaleLock{PID: pid, Path: l.path, Evidence: "its process has ended"}, !reused && files.Exists(l.path) && !l.held()
}

// Unlock implements program.Locker. The .hold goes first, so that an
// interrupted removal is found again.
func (Home) Unlock(stale program.StaleLock) error {
	if err := files.Remove(lock{stale.PID, stale.Path}.holdPath()); err != nil {
		return err
	}
	return files.Remove(stale.Path)
}
