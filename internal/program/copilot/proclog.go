package copilot

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
)

// Logs finds process logs. Old logs are never deleted, so it lists a folder
// only when it must, and then only once.
type Logs struct {
	Home   Home
	mu     sync.Mutex
	listed map[string]map[int][]string
}

// clockSlack allows for start times that are rounded or derived from uptime.
const clockSlack = 2 * time.Second

// parseLogName reads process-<ms>-<pid>.log.
func parseLogName(name string) (pid int, created time.Time, ok bool) {
	rest, isProcess := strings.CutPrefix(name, "process-")
	rest, isLog := strings.CutSuffix(rest, ".log")
	first, second, _ := strings.Cut(rest, "-")
	ms, msErr := strconv.ParseInt(first, 10, 64)
	pid, pidErr := strconv.Atoi(second)
	return pid, time.UnixMilli(ms), isProcess && isLog && msErr == nil && pidErr == nil
}

// Find returns the log that p writes, or "". Pids repeat, so a log older than
// the process is another's.
func (l *Logs) Find(p proc.Process, c Command) string {
	own := func(path string) bool {
		pid, created, ok := parseLogName(filepath.Base(path))
		return ok && pid == p.PID && created.After(p.Started.Add(-clockSlack))
	}
	dir := l.Home.logs()
	if custom := c.Flags().Value("--log-dir"); filepath.IsAbs(custom) {
		dir = custom
	} else if custom != "" {
		dir = filepath.Join(proc.Cwds([]int{p.PID})[p.PID], custom)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listed[dir] == nil {
		for _, path := range proc.OpenFiles(p.PID) {
			if own(path) {
				return path
			}
		}
	}
	newest := ""
	for _, name := range l.list(dir)[p.PID] {
		if own(name) && name > newest {
			newest = name
		}
	}
	if newest == "" {
		return ""
	}
	return filepath.Join(dir, newest)
}

func (l *Logs) list(dir string) map[int][]string {
	if l.listed[dir] == nil {
		names, _ := files.Within(files.Patience, func() ([]string, error) { return files.Names(dir) })
		byPID := map[int][]string{}
		for _, name := range names {
			if pid, _, ok := parseLogName(name); ok {
				byPID[pid] = append(byPID[pid], name)
			}
		}
		if l.listed == nil {
			l.listed = map[string]map[int][]string{}
		}
		l.listed[dir] = byPID
	}
	return l.listed[dir]
}

// Foreground is what a process log says is on screen.
type Foreground struct {
	// Session is the last one registered.
	Session string
	// At is when it was registered or, if it is Closed, unregistered.
	At time.Time
	// Closed is true if it has been unregistered since: Copilot is between
	// two sessions, is exiting, or waits above a restarted child.
	Closed bool
}

const (
	foregroundMark = "egistering foreground session: "
	// maxLogScan bounds how much of a process log is searched.
	maxLogScan = 256 << 20
	maxLogLine = 4 << 10
)

// parseForeground reads "<time> [INFO] Registering foreground session: <id>".
// It is strict, since a debug log also quotes prompts and tool output.
func parseForeground(line []byte) (Foreground, bool) {
	if !bytes.Contains(line, []byte(foregroundMark)) {
		return Foreground{}, false
	}
	words := strings.Fields(string(line))
	if len(words) != 6 || words[2] != "Registering" && words[2] != "Unregistering" {
		return Foreground{}, false
	}
	at, err := time.Parse(time.RFC3339, words[0])
	id, ok := ParseID(words[5])
	return Foreground{id, at, words[2] == "Unregistering"}, ok && err == nil
}

// scanLog visits a log's lines, newest first, until visit returns false. It
// goes on into the tail that Copilot keeps when it truncates a large log.
func scanLog(path string, visit func(line []byte) bool) {
	if path == "" {
		return
	}
	more := true
	for _, part := range []string{path, strings.TrimSuffix(path, ".log") + ".1.log"} {
		f, err := files.Open(part)
		if err != nil {
			continue
		}
		_ = scanBack(f, f.Size, maxLogScan, maxLogLine, func(l line) bool {
			more = visit(l.head)
			return more
		})
		f.Close()
		if !more {
			return
		}
	}
}

// ReadForeground returns what a process log last registered.
func ReadForeground(path string) Foreground {
	var last Foreground
	closed := map[string]Foreground{}
	scanLog(path, func(line []byte) bool {
		fg, ok := parseForeground(line)
		if ok && fg.Closed {
			closed[fg.Session] = fg
		} else if ok {
			last = cmp.Or(closed[fg.Session], fg)
		}
		return last.Session == ""
	})
	return last
}

// FollowForeground brings fg up to date with the lines that were added to a
// process log.
func FollowForeground(log *Tail, fg Foreground) Foreground {
	rewritten := log.next(maxLogLine, func(l line) {
		if next, ok := parseForeground(l.head); ok && (!next.Closed || next.Session == fg.Session) {
			fg = next
		}
	})
	if rewritten {
		log.seekEnd()
		if next := ReadForeground(log.path); next.Session != "" {
			return next
		}
	}
	return fg
}

// Registered returns every session that a process has shown, newest first.
func Registered(path string) []string {
	var ids []string
	scanLog(path, func(line []byte) bool {
		if fg, ok := parseForeground(line); ok && !slices.Contains(ids, fg.Session) {
			ids = append(ids, fg.Session)
		}
		return true
	})
	return ids
}

// SDKAttached reports whether an SDK server's log says that it opened a
// session. It takes no lock on a resumed session, logs only the id's hash,
// and logs nothing when it lets go, so it counts as a holder until it exits.
func SDKAttached(path, session string) bool {
	mark := fmt.Appendf(nil, "] SDK session attached: sha256:%x", sha256.Sum256([]byte(session)))
	attached := false
	scanLog(path, func(line []byte) bool {
		attached = bytes.Contains(line, mark)
		return !attached
	})
	return attached
}

// LogErrors returns a process log's last few errors, or its last lines if it
// has none.
func LogErrors(path string) string {
	const want = 5
	var errs, others []string
	scanLog(path, func(line []byte) bool {
		if bytes.Contains(line, []byte("[ERROR]")) {
			errs = append(errs, string(line))
		} else if len(others) < want {
			others = append(others, string(line))
		}
		return len(errs) < want
	})
	if len(errs) == 0 {
		errs = others
	}
	slices.Reverse(errs)
	return strings.Join(errs, "\n")
}

// NewestLog returns the newest log in the default folder that was created
// since the given time by a process that is gone and that names text. It
// finds the log of a Copilot that failed before its pid could be seen.
func (h Home) NewestLog(since time.Time, text string) string {
	names, _ := files.Names(h.logs())
	slices.Sort(names)
	only, candidates := "", 0
	for _, name := range slices.Backward(names) {
		pid, created, ok := parseLogName(name)
		if !ok || created.Before(since.Truncate(time.Millisecond)) {
			continue
		}
		if _, alive := proc.Lookup(pid); alive {
			continue
		}
		only, candidates = filepath.Join(h.logs(), name), candidates+1
		if strings.Contains(LogErrors(only), text) {
			return only
		}
	}
	if candidates == 1 {
		return only
	}
	return ""
}
