package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

type finder struct {
	sessions
	kit.Finder
}

// Finder implements program.Driver.
func (p Driver) Finder(table *proc.Table, system proc.System) program.Finder {
	return finder{home(p).sessions(), kit.Finder{Table: table, System: system, Recognise: recognise}}
}

// Inspect gives Claude's entry as its log, since it keeps no other.
func (f finder) Inspect(in *program.Instance, trace program.Trace) {
	f.Finder.Inspect(in, trace)
	in.Inner().Log = f.entryPath(in.Inner().PID)
}

// Shells tells a tool's command from a hook or the daemon by how Claude wraps it.
func (f finder) Shells(in program.Instance) []proc.Process {
	return f.Detached(in, func(_ int, argv []string) bool {
		return kit.ContainsAny(strings.Join(argv, " "), "/shell-snapshots/", " eval ")
	})
}

// cursor is all that a watcher has learnt.
type cursor struct {
	Entry entry       `json:"entry"`
	Stamp files.Stamp `json:"stamp"`
	// Closed is true once the entry has been removed, as it is at an exit.
	Closed bool `json:"closed,omitempty"`
	// Switched is when the session on screen was last seen to change.
	Switched time.Time    `json:"switched,omitzero"`
	Log      kit.Follower `json:"log"`
}

type watcher struct {
	cursor
	sessions sessions
	inner    program.Member
	hosted   bool
}

func (f finder) Watch(in program.Instance, trace program.Trace) program.Watcher {
	return &watcher{cursor: kit.ReadCursor[cursor](trace.Cursor), sessions: f.sessions, inner: *in.Inner(), hosted: trace.Hosted}
}

func (w *watcher) Cursor() program.Cursor {
	data, _ := json.Marshal(w.cursor)
	return data
}

func (w *watcher) readEntry() {
	stamp, err := files.StampOf(w.inner.Log)
	w.Closed = files.Missing(err) && w.Entry.Session != ""
	if err != nil || stamp == w.Stamp {
		return
	}
	// One that is half written is read again at the next poll.
	if e, err := readEntry(w.inner.Log); err == nil && e.isOf(w.inner.Process) {
		if w.Entry.Session != "" && e.Session != w.Entry.Session {
			// The entry dates the switch. By the clock, each reader that goes on from an older cursor would find it new.
			w.Switched = time.Unix(0, stamp.Modified)
		}
		w.Entry, w.Stamp = e, stamp
	}
}

func (w *watcher) shown() program.Shown {
	switch e, argv := w.Entry, w.inner.StartedOn; {
	case e.Parked != "":
		return program.Shown{Evidence: "its conversation has moved into Claude's daemon, as the job " + e.Parked}
	case e.Session != "":
		evidence := "its entry " + filepath.Base(w.inner.Log) + " names " + e.Session
		return program.Shown{Session: e.Session, Rank: program.ByOwnWord, Evidence: evidence, Since: w.Switched, Changing: w.Closed}
	case w.hosted && argv != "":
		// Claude writes no entry until its first dialogs are answered.
		return program.Shown{Session: argv, Rank: program.ByArgv, Evidence: "it has no entry yet, and its argv names " + argv}
	}
	return program.Shown{Evidence: fmt.Sprintf("pid %d has no entry in %s", w.inner.PID, w.sessions.entries())}
}

// warmUp is how long after a switch its screen may still be the old session's.
const warmUp = 500 * time.Millisecond

func (w *watcher) Poll(look program.Look) (program.Status, []program.Event) {
	now := look.Now
	w.readEntry()
	shown, e := w.shown(), w.Entry
	if shown.Session != w.Log.Session {
		w.Log = kit.Follower{Session: shown.Session}
	}
	events, err := w.Log.Poll(w.sessions.Logs)
	statusAt := time.UnixMilli(e.StatusAt)
	if e.Status != busy && e.dialog() != api.DialogApproval && e.dialog() != api.DialogQuestion {
		w.Log.DropEarlier(w.inner.Started)
		if e.Status.isKnown() {
			events = append(events, w.Log.Rest(statusAt, now)...)
		}
		if e.Status != waiting && statusAt.After(w.Log.Last) {
			// No subagent is left, since one would keep the entry busy.
			w.Log.Background = 0
		}
	}
	status := w.Log.Status(w.inner.Started)
	if w.Log.SettingsAt.After(w.inner.Started) {
		status.Settings = modelAndEffort(w.Log.Settings)
	}
	a := &status.Activity
	// The entry is ahead of the transcript, but does not tell a turn from a subagent.
	a.Turn = a.Turn || e.Status == busy && w.Log.Background == 0
	for i := range w.Log.Background {
		a.Subagents = append(a.Subagents, strconv.Itoa(i+1))
	}
	a.Dialog, a.Shell = e.dialog(), e.Status == shell
	// It writes no status until it has started.
	if !e.Status.isKnown() && (e.Status != "" || status.Prompted) {
		err = cmp.Or(err, fmt.Errorf("%s does not say what it is doing; this version of Claude Code may be too old or too new for ca", w.inner.Log))
	}
	status.Shown, status.Err = w.Log.Qualify(shown, w.inner, w.Switched), err
	status.Dir, status.Version, status.Opened, status.Closed = e.Cwd, e.Version, e.Session != "", w.Closed
	status.CanStash, status.WarmingUp = true, now.Sub(w.Switched).Abs() < warmUp
	return status, events
}

// LastShown implements program.Rememberer. Only a process that was killed leaves its entry.
func (s sessions) LastShown(trace program.Trace) (program.Shown, string) {
	var last cursor
	e, err := readEntry(trace.Log)
	err = errors.Join(err, files.DecodeJSON(trace.Cursor, &last))
	// Another process may have had that pid since.
	if err != nil || e.StartedAt != last.Entry.StartedAt || e.Parked != "" || !s.Has(e.Session) {
		return program.Shown{}, ""
	}
	shown := program.Shown{Session: e.Session, Rank: program.ByOwnWord, Evidence: "the last session in " + trace.Log}
	isFirst := last.Switched.IsZero() && e.Session == last.Entry.Session
	shown.Untouched = isFirst && s.LastActivity(e.Session).Before(time.UnixMilli(e.StartedAt))
	return shown, e.Cwd
}

// entry is sessions/<pid>.json, which a running Claude keeps up to date. It outlasts a SIGKILL.
type entry struct {
	PID     int    `json:"pid"`
	Session string `json:"sessionId"`
	Cwd     string `json:"cwd"`
	Version string `json:"version"`
	// ProcStart is the process's start in the kernel's units, on Linux.
	ProcStart string `json:"procStart"`
	// StartedAt and StatusAt are in milliseconds since 1970.
	StartedAt  int64  `json:"startedAt"`
	Status     status `json:"status"`
	StatusAt   int64  `json:"statusUpdatedAt"`
	WaitingFor string `json:"waitingFor"`
	// Parked is set once the conversation has moved into the daemon.
	Parked string `json:"parkedJobId"`
	// Bridge is set while remote control is on.
	Bridge string `json:"bridgeSessionId"`
}

type status string

const (
	busy    status = "busy"
	waiting status = "waiting"
	idle    status = "idle"
	// shell is idle, with a command in the background.
	shell status = "shell"
)

func (s status) isKnown() bool { return slices.Contains([]status{busy, waiting, idle, shell}, s) }

func (h home) entries() string { return string(h) + "/sessions" }

func (h home) entryPath(pid int) string { return fmt.Sprintf("%s/%d.json", h.entries(), pid) }

func readEntry(path string) (e entry, err error) {
	data, err := files.Read(path, 1<<20)
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	e.Session, _ = program.ParseID(e.Session)
	return e, err
}

// isOf tells a process's entry from one that an earlier process with its pid has left.
func (e entry) isOf(p proc.Process) bool {
	slack := 2 * time.Second
	if ticks, err := strconv.ParseUint(e.ProcStart, 10, 64); err == nil {
		if ticks != p.Start {
			return false
		}
		// The clock now only has to rule out an earlier boot, whose ticks may have been the
		// same. So it may have been set since.
		slack = time.Hour
	}
	return time.UnixMilli(e.StartedAt).After(p.Started.Add(-slack))
}

// dialog returns the kind that the entry says is open, or "".
func (e entry) dialog() api.DialogKind {
	switch {
	case e.Status != waiting:
		return ""
	case e.WaitingFor == "permission prompt":
		return api.DialogApproval
	case e.WaitingFor == "input needed":
		return api.DialogQuestion
	}
	return api.DialogOther
}

// Claims implements program.Sessions. Claude takes no lock, and would let a second copy
// append to the same transcript, so its entries are all that says who has a session.
func (h home) Claims(id string, running program.Running) (claims []program.Claim, _ []program.StaleLock, _ error) {
	names, err := files.Names(h.entries())
	for _, name := range names {
		pid, notPID := strconv.Atoi(strings.TrimSuffix(name, ".json"))
		if notPID != nil || slices.Contains(running.Holding, pid) {
			continue
		}
		e, _ := readEntry(h.entryPath(pid))
		if p, alive := proc.Lookup(pid); alive && e.Session == id && e.Parked == "" && e.isOf(p) {
			claims = append(claims, program.Claim{ID: p.ID, Label: "claude", Evidence: "its entry " + name + " names the session"})
		}
	}
	return claims, nil, err
}
