package copilot

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/program"
)

// shown decides which session is on screen, from the strongest evidence there is.
func (w *watcher) shown(now time.Time) program.Shown {
	if w.instance.Conflict != "" {
		return program.Shown{Evidence: w.instance.Conflict}
	}
	var s program.Shown
	switch fg := w.Log.Foreground; {
	case fg.Session != "" && !w.Log.Cleaned:
		s = program.Shown{Session: fg.Session, Rank: program.ByOwnWord, Since: fg.At, Changing: fg.Closed}
		s.Evidence = filepath.Base(w.inner.Log) + " last registered " + fg.Session + " as the foreground session"
		if fg.Closed {
			s.Evidence += ", and has let go of it since"
		}
	case fg.Session != "":
		s = w.byMemory(fg.Session, now)
	case w.trace.Session != "":
		s = w.byMemory(w.trace.Session, now)
	default:
		s = w.byLocksOrArgv(now)
	}
	if w.isThrowaway(s.Session) {
		return program.Shown{Evidence: s.Evidence + ", on its way to resuming " + w.inner.StartedOn, Changing: true}
	}
	return s
}

// byMemory is for a process whose log has been cleaned away.
func (w *watcher) byMemory(id string, now time.Time) program.Shown {
	evidence := fmt.Sprintf("pid %d's log no longer names its session, and it was last seen to register %s", w.inner.PID, id)
	// With no host, it may have switched between the last look and the cleaning.
	if !w.trace.Hosted {
		for _, locked := range w.lockedSessions(now) {
			if locked != id && locked != w.inner.StartedOn && !slices.Contains(w.Log.Seen, locked) {
				return program.Shown{Evidence: evidence + ", but it has also opened " + locked}
			}
			if locked == id || w.Log.Foreground.Session == "" {
				continue
			}
			if used := w.home.LastActivity(locked); used.After(w.Log.Foreground.At) && used.After(w.home.LastActivity(id)) {
				return program.Shown{Evidence: evidence + ", but it has since worked in " + locked}
			}
		}
	}
	return program.Shown{Session: id, Rank: program.ByMemory, Evidence: evidence}
}

func (w *watcher) byLocksOrArgv(now time.Time) program.Shown {
	pid, argv := w.inner.PID, w.inner.StartedOn
	var locked []string
	// A host's Copilot logs its session in a moment, which spares the search.
	if !w.trace.Hosted || now.Sub(w.inner.Started) > 5*time.Second {
		locked = w.lockedSessions(now)
	}
	switch {
	case len(locked) == 1:
		return program.Shown{Session: locked[0], Rank: program.ByLock, Evidence: fmt.Sprintf("pid %d logs no foreground session, and its one lock is on %s", pid, locked[0])}
	case len(locked) > 1:
		return program.Shown{Evidence: fmt.Sprintf("pid %d logs no foreground session, and has locks on %s", pid, strings.Join(locked, " and "))}
	case argv != "":
		return program.Shown{Session: argv, Rank: program.ByArgv, Evidence: fmt.Sprintf("pid %d has no log line or lock, and its argv names %s", pid, argv)}
	}
	return program.Shown{Evidence: fmt.Sprintf("pid %d has no log line, lock or session id in its argv", pid)}
}

// lockSearchEvery spaces out the searches, each of which visits every session.
const lockSearchEvery = 3 * time.Second

func (w *watcher) lockedSessions(now time.Time) []string {
	if now.Sub(w.lockedAt) >= lockSearchEvery {
		all, _ := w.home.List()
		w.lockedAt = now
		w.locked = slices.DeleteFunc(all, func(id string) bool {
			lock := w.home.lockOf(id, w.inner.PID)
			return !lock.madeSince(w.inner.Started) && !lock.held()
		})
	}
	return w.locked
}

// isThrowaway recognises the session that a restarted 1.0.102 opens on its way
// to the one that it was given. It has a folder and a lock like any other, and
// under load it lasts for many seconds.
func (w *watcher) isThrowaway(id string) bool {
	target := w.inner.StartedOn
	if id == "" || target == "" || id == target || slices.Contains(w.Log.Seen, target) || w.home.Size(id) > 0 {
		return false
	}
	// A dying process loses its environment, and one that lost it gets no trust.
	env := w.system.Environ(w.inner.PID)
	return env == nil || env.Get(restartMarker) != ""
}
