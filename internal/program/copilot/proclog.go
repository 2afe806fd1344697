package copilot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

const (
	// maxLogScan bounds how much of a process log is read at once.
	maxLogScan = 256 << 20
	maxLogLine = 4 << 10
	// maxSeen bounds the sessions remembered of a process that lives for weeks.
	maxSeen = 64
)

// processLog is the fold of one process's log.
type processLog struct {
	At         logtail.Position `json:"at"`
	Version    string           `json:"version,omitempty"`
	Foreground foreground       `json:"foreground"`
	// Seen are the sessions that it has registered, oldest first.
	Seen []string `json:"seen,omitempty"`
	// Cleaned is true if the line that Foreground came from is no longer there.
	Cleaned bool `json:"cleaned,omitempty"`
}

// foreground is the session that a process last registered as being on screen.
type foreground struct {
	Session string `json:"session,omitempty"`
	// At is when it was registered or, if it is Closed, unregistered.
	At time.Time `json:"at,omitzero"`
	// Closed is true if it has been unregistered since: Copilot is between two
	// sessions, is exiting, or waits above a restarted child.
	Closed bool `json:"closed,omitempty"`
}

func readProcessLog(path string) processLog {
	var log processLog
	log.poll(path)
	return log
}

// keptTail is where 1.0.102 keeps the end of a large log that it truncates.
func keptTail(path string) string { return strings.TrimSuffix(path, ".log") + ".1.log" }

// poll folds in the lines that were added. What it has learnt outlasts the file.
func (p *processLog) poll(path string) {
	if path == "" || p.At.Current(path) {
		return
	}
	if p.At.Offset > 0 && !errors.Is(p.read(path, &p.At), logtail.ErrRewritten) {
		return
	}
	p.At, p.Cleaned = logtail.Position{}, true
	_ = p.read(keptTail(path), &logtail.Position{})
	_ = p.read(path, &p.At)
}

// read counts a file that cannot be opened as rewritten.
func (p *processLog) read(path string, at *logtail.Position) error {
	f, err := files.Open(path)
	if err != nil {
		return logtail.ErrRewritten
	}
	defer f.Close()
	if f.Size-at.Offset > maxLogScan {
		*at = logtail.Near(f, f.Size-maxLogScan)
	}
	return at.Advance(f, maxLogLine, func(l logtail.Line) { p.apply(l.Head) })
}

// apply reads "<time> [INFO] Registering foreground session: <id>". It is
// strict, since a debug log also quotes prompts and tool output.
func (p *processLog) apply(line []byte) {
	if p.Version == "" {
		if _, version, ok := bytes.Cut(line, []byte("Z [INFO] Starting Copilot CLI: ")); ok {
			p.Version = string(bytes.TrimSpace(version))
		}
	}
	if !bytes.Contains(line, []byte("egistering foreground session: ")) {
		return
	}
	words := strings.Fields(string(line))
	if len(words) != 6 {
		return
	}
	at, err := time.Parse(time.RFC3339, words[0])
	id, isID := program.ParseID(words[5])
	switch {
	case err != nil || !isID:
	case words[2] == "Registering":
		p.Foreground, p.Cleaned = foreground{Session: id, At: at}, false
		if !slices.Contains(p.Seen, id) {
			p.Seen = append(kit.Last(p.Seen, maxSeen-1), id)
		}
	case words[2] == "Unregistering" && id == cmp.Or(p.Foreground.Session, id):
		p.Foreground, p.Cleaned = foreground{id, at, true}, false
	}
}

// scanLog visits a log's lines, newest first, until visit returns false.
func scanLog(path string, visit func(line []byte) bool) {
	if path == "" {
		return
	}
	for _, part := range []string{path, keptTail(path)} {
		for l := range logtail.Last(part, maxLogScan, maxLogLine) {
			if !visit(l.Head) {
				return
			}
		}
	}
}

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
		evidence := fmt.Sprintf("pid %d logs no foreground session, and its one lock is on %s", pid, locked[0])
		return program.Shown{Session: locked[0], Rank: program.ByLock, Evidence: evidence}
	case len(locked) > 1:
		all := strings.Join(locked, " and ")
		return program.Shown{Evidence: fmt.Sprintf("pid %d logs no foreground session, and has locks on %s", pid, all)}
	case argv != "":
		evidence := fmt.Sprintf("pid %d has no log line or lock, and its argv names %s", pid, argv)
		return program.Shown{Session: argv, Rank: program.ByArgv, Evidence: evidence}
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
