package copilot

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

const (
	// warmUp is how long Copilot may lose prompts after it opens a session.
	warmUp = 750 * time.Millisecond
	// forkTime is how long a /fork may take to come on screen.
	forkTime = 15 * time.Second
	// justStarted is an age within which the clock is taken not to have stepped.
	justStarted = time.Minute
	// maxFollowed bounds the cursor. A session that is dropped is scanned again.
	maxFollowed = 16
)

// cursor is all that a watcher has learnt.
type cursor struct {
	Log      processLog             `json:"log"`
	Sessions map[string]*sessionLog `json:"sessions,omitempty"`
	// Cwd is the folder that the process was started in, once that was needed.
	Cwd string `json:"cwd,omitempty"`
}

type watcher struct {
	cursor
	home     Home
	system   proc.System
	instance program.Instance
	inner    program.Member
	trace    program.Trace
	limit    int

	// onScreen is the session of the last poll.
	onScreen string
	// locked are the sessions that the process had locks on, at lockedAt.
	locked   []string
	lockedAt time.Time
}

func newWatcher(home Home, system proc.System, in program.Instance, trace program.Trace) *watcher {
	learnt := kit.ReadCursor[cursor](trace.Cursor)
	return &watcher{cursor: learnt, home: home, system: system, instance: in, inner: *in.Inner(), trace: trace, limit: maxEventLine}
}

func (w *watcher) Cursor() program.Cursor {
	data, _ := json.Marshal(w.cursor)
	return data
}

func (w *watcher) Poll(look program.Look) (program.Status, []program.Event) {
	now := look.Now
	if look.WholeText {
		w.limit = maxCheckedLine
	}
	w.Log.poll(w.inner.Log)
	fg := w.Log.Foreground
	status := program.Status{
		Shown: w.shown(now), Closed: fg.Closed, Version: w.Log.Version,
		WarmingUp: now.Sub(fg.At).Abs() < warmUp, CanStash: w.Log.Version != "" && !program.Older(w.Log.Version, firstWithStash),
	}
	status.Opened = fg.Session != "" || status.Shown.Rank > program.ByArgv || len(w.locked) > 0
	id := status.Shown.Session
	w.onScreen = id
	if id == "" {
		return status, nil
	}
	log := w.follow(id)
	events, err := log.poll(w.reading(id, now))
	status.Activity, status.Settings, status.Err = log.Fold.activity(), log.Fold.Settings, err
	hasEvents := log.At.Stamp.Size > 0
	status.HasHistory = hasEvents && (log.Fold.Prompted || !log.Fold.Created)
	status.Dir, status.Prompted = w.dir(id, log), log.Fold.Prompted || log.Fold.Created
	shown := &status.Shown
	shown.Untouched = w.isFirst(id) && !log.Fold.Prompted && len(w.instance.Superseded()) == 0
	if !hasEvents && shown.Rank > program.ByArgv && !w.home.Has(id) {
		shown.Missing, shown.Evidence = true, shown.Evidence+", which has no folder"
	}
	// The parent's log tells of a /fork before the process log does.
	if log.Fold.Forking && log.Fold.Last.After(fg.At) && now.Sub(log.Fold.Last).Abs() < forkTime && log.Fold.Prompted {
		shown.Changing, shown.Evidence = true, shown.Evidence+", and is forking it"
	}
	return status, events
}

// isFirst reports whether the process has shown no session but id.
func (w *watcher) isFirst(id string) bool {
	if len(w.Log.Seen) == 0 {
		return id == w.inner.StartedOn
	}
	return len(w.Log.Seen) == 1 && id == cmp.Or(w.inner.StartedOn, id)
}

func (w *watcher) follow(id string) *sessionLog {
	if log := w.Sessions[id]; log != nil {
		return log
	}
	if w.Sessions == nil {
		w.Sessions = map[string]*sessionLog{}
	}
	if len(w.Sessions) >= maxFollowed {
		maps.DeleteFunc(w.Sessions, func(other string, log *sessionLog) bool { return other != w.onScreen && !log.Fold.isAtWork() })
	}
	w.Sessions[id] = &sessionLog{}
	return w.Sessions[id]
}

func (w *watcher) reading(id string, now time.Time) reading {
	return reading{w.home.events(id), w.limit, func(last event) bool {
		earlier := last.Time.Before(w.inner.Started)
		// 1.0.63 locks a session a moment before it writes that it has resumed it.
		if earlier && now.Sub(w.inner.Started) < justStarted && !w.home.lockOf(id, w.inner.PID).held() {
			return false
		}
		// 1.0.102 takes no lock before a prompt, and a /cwd may come sooner.
		return w.home.lockOf(id, w.inner.PID).owned() || last.Type == contextChanged && !earlier
	}}
}

// dir returns the folder that a session works in. Its events tell, once this
// process has written any. Until then workspace.yaml does, except that for the
// session that the process started on, it still names the folder of last time.
func (w *watcher) dir(id string, log *sessionLog) string {
	if log.Fold.Dir != "" {
		return log.Fold.Dir
	}
	if stamp, _ := files.StampOf(w.home.workspaceFile(id)); stamp != log.Info {
		info, _ := w.home.Info(id)
		log.Info, log.InfoDir = stamp, cmp.Or(info.Cwd, log.InfoDir)
		log.FirstInfoDir = cmp.Or(log.FirstInfoDir, log.InfoDir)
	}
	if !w.isFirst(id) || log.Fold.Prompted || log.InfoDir != log.FirstInfoDir {
		return log.InfoDir
	}
	if w.Cwd == "" {
		w.Cwd = syntax.Parse(w.inner.Args).Value("-C")
	}
	if !filepath.IsAbs(w.Cwd) {
		w.Cwd = w.system.Cwd(w.inner.PID)
	}
	return w.Cwd
}

func (w *watcher) Others(now time.Time) (others []program.Other) {
	// The process log lists the sessions to try, unless some of it is missing.
	candidates := w.Log.Seen
	if len(candidates) == 0 || w.inner.StartedOn != "" && !slices.Contains(candidates, w.inner.StartedOn) {
		candidates = w.lockedSessions(now)
	}
	for _, id := range candidates {
		if id != w.onScreen && w.home.lockOf(id, w.inner.PID).owned() {
			log := w.follow(id)
			_, err := log.poll(w.reading(id, now))
			others = append(others, program.Other{Session: id, Activity: log.Fold.activity(), Err: err})
		}
	}
	return others
}

// LastShown implements program.Rememberer.
func (h Home) LastShown(trace program.Trace) (program.Shown, string) {
	w := newWatcher(h, nil, program.Instance{Members: []program.Member{{Log: trace.Log}}}, trace)
	w.Log.poll(trace.Log)
	id := w.Log.Foreground.Session
	// An empty session that was not reached from the last one known is the
	// throwaway of a restart.
	throwaway := id != trace.Session && h.Size(id) == 0 && !slices.Contains(w.Log.Seen, trace.Session)
	if id == "" || throwaway || !h.Has(id) {
		return program.Shown{}, ""
	}
	log := w.follow(id)
	followed := log.Begun
	_, _ = log.poll(reading{h.events(id), maxEventLine, func(event) bool { return true }})
	// A scan cannot tell this process's events from an earlier one's, but by their times.
	_, started, _ := parseLogName(filepath.Base(trace.Log))
	wasPrompted := log.Fold.Prompted && (followed || h.LastActivity(id).After(started))
	shown := program.Shown{
		Session: id, Rank: program.ByOwnWord, Evidence: "the last foreground session in " + trace.Log,
		Untouched: len(w.Log.Seen) == 1 && !wasPrompted,
	}
	if id == trace.Session && trace.Dir != "" && (!followed || log.Fold.Dir == "") {
		return shown, trace.Dir
	}
	info, _ := h.Info(id)
	return shown, cmp.Or(log.Fold.Dir, info.Cwd)
}
