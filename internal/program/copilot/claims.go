package copilot

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
)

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
	_, isCopilot := parseArgv(argv)
	logs := logFinder{home: h, system: proc.Local}
	return isCopilot || strings.Contains(strings.ToLower(filepath.Base(argv[0])), "copilot") || logs.find(program.Member{Process: p}, false) != ""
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
