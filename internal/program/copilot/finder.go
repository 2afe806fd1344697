package copilot

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

type finder struct {
	kit.Finder
	logs *logFinder
}

// continues reports whether child is what parent runs or restarted into. A helper or an
// MCP server names no session.
func continues(parent, child kit.Command) bool {
	return child.Parent == parent.PID && (syntax.Parse(child.Args).Has(sessionFlags...) || slices.Equal(child.Args, parent.Args))
}

func (f finder) Inspect(in *program.Instance, trace program.Trace) {
	inner := in.Inner()
	inner.Role, inner.Log = api.Live, trace.Log
	if inner.Log == "" {
		inner.Log = f.logs.find(*inner, !inner.Script)
	}
	for i := range in.Members[:len(in.Members)-1] {
		m, next := &in.Members[i], &in.Members[i+1]
		m.Role = api.Wrapper
		// A second /restart gives the child its parent's very arguments, so only a
		// log tells that parent from a loader. npm's wrapper has none to look for.
		knownWrapper := trace.Reaped || m.Script && !next.Script
		sameArgs := slices.Equal(m.Args, next.Args)
		if sameArgs && knownWrapper {
			continue
		}
		m.Log = f.logs.find(*m, false)
		own := readProcessLog(m.Log).Foreground
		movedOn := m.StartedOn != next.StartedOn && m.StartedOn != "" && next.StartedOn != ""
		if own.Session == "" && !movedOn && (sameArgs || m.Script) {
			continue
		}
		m.Role, m.StartedOn = api.Superseded, cmp.Or(m.StartedOn, own.Session)
		if !own.Closed && own.At.After(inner.Started) && own.At.After(readProcessLog(inner.Log).Foreground.At) {
			in.Conflict = fmt.Sprintf("the evidence conflicts: pid %d registered %s after its child %d took over", m.PID, own.Session, inner.PID)
		}
	}
}

// Shells finds the children that have a process session of their own. Hooks,
// MCP servers and the status line's command stay in Copilot's.
func (f finder) Shells(in program.Instance) []proc.Process {
	return f.Detached(in, func(pid int, argv []string) bool {
		keptForNextCommand := proc.IsShell(argv) && len(f.Table.Children(pid)) == 0
		return !keptForNextCommand && !keepsAwake(argv) && !Traits.Marks.Origin(f.System.Environ(pid)).Helper
	})
}

// keepsAwake recognises the child of /keep-alive. A tool that runs either
// program for a long job does not give these arguments.
func keepsAwake(argv []string) bool {
	isCaffeinate := len(argv) == 4 && filepath.Base(argv[0]) == "caffeinate" && argv[1] == "-dis" && argv[2] == "-w"
	return isCaffeinate || slices.Contains(argv, "--who=Copilot CLI")
}

func (f finder) Watch(in program.Instance, trace program.Trace) program.Watcher {
	return newWatcher(f.logs.home, f.System, in, trace)
}

// logFinder finds process logs. Copilot never deletes old ones, so it lists a
// folder only when it must, and then only once.
type logFinder struct {
	home   Home
	system proc.System

	mu sync.Mutex
	// listed gives the names in each folder that has been listed, by pid.
	listed map[string]map[int][]string
}

func (h Home) logFinder(system proc.System) *logFinder {
	return &logFinder{home: h, system: system, listed: map[string]map[int][]string{}}
}

const (
	// clockSlack allows for start times that are rounded or derived from uptime.
	clockSlack = 2 * time.Second
	// logDue is the age by which a Copilot has made its log.
	logDue = 10 * time.Second
)

// parseLogName reads process-<ms>-<pid>.log.
func parseLogName(name string) (pid int, created time.Time, ok bool) {
	rest, isProcess := strings.CutPrefix(name, "process-")
	rest, isLog := strings.CutSuffix(rest, ".log")
	first, second, _ := strings.Cut(rest, "-")
	ms, msErr := strconv.ParseInt(first, 10, 64)
	pid, pidErr := strconv.Atoi(second)
	return pid, time.UnixMilli(ms), isProcess && isLog && msErr == nil && pidErr == nil
}

// find returns the log that m writes, or "".
//
// Pids repeat, so a log that is older than the process is normally another's.
// But a step of the clock makes a process's own log look older too. So for one
// that must have a log, the newest with its pid will do.
func (l *logFinder) find(m program.Member, mustHaveOne bool) string {
	dir := l.home.logs()
	if custom := syntax.Parse(m.Args).Value("--log-dir"); filepath.IsAbs(custom) {
		dir = custom
	} else if custom != "" {
		dir = filepath.Join(l.system.Cwd(m.PID), custom)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listed[dir] == nil {
		for _, path := range l.system.OpenFiles(m.PID) {
			// Copilot makes a deleted log again, under the same name.
			path = strings.TrimSuffix(path, " (deleted)")
			if pid, _, ok := parseLogName(filepath.Base(path)); ok && pid == m.PID {
				return path
			}
		}
	}
	names := l.list(dir)[m.PID]
	if len(names) == 0 {
		return ""
	}
	newest := filepath.Join(dir, slices.Max(names))
	if _, created, _ := parseLogName(filepath.Base(newest)); created.After(m.Started.Add(-clockSlack)) {
		return newest
	}
	if mustHaveOne && time.Since(m.Started) > logDue && !readProcessLog(newest).Foreground.Closed {
		return newest
	}
	return ""
}

func (l *logFinder) list(dir string) map[int][]string {
	if l.listed[dir] == nil {
		names, _ := files.Within(files.Patience, func() ([]string, error) { return files.Names(dir) })
		byPID := map[int][]string{}
		for _, name := range names {
			if pid, _, ok := parseLogName(name); ok {
				byPID[pid] = append(byPID[pid], name)
			}
		}
		l.listed[dir] = byPID
	}
	return l.listed[dir]
}

// failedStartLog finds the log of a Copilot that failed before its pid could be
// seen: the newest since the given time whose process is gone and that names
// the session, or else the only candidate.
func (h Home) failedStartLog(since time.Time, session string) string {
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
		if strings.Contains(finalErrors(only, time.Now())+finalLines(only), session) {
			return only
		}
	}
	if candidates == 1 {
		return only
	}
	return ""
}
