package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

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

// Shells leaves out the daemon, which is a child of whichever Codex started it.
func (f finder) Shells(in program.Instance) []proc.Process {
	return f.Detached(in, func(_ int, argv []string) bool { return !slices.Contains(argv, "app-server") })
}

// Duties is empty: Codex has no schedules, and its remote control needs the daemon.
func (finder) Duties(context.Context, program.Instance, []string) (program.Duties, error) {
	return program.Duties{}, nil
}

// cursor is all that a watcher has learnt.
type cursor struct {
	// Open are the sessions that it had locked when the folder of locks had the stamp.
	Open  []string    `json:"open,omitempty"`
	Stamp files.Stamp `json:"stamp"`
	// Roots gives the session at the top of each, once its transcript has told.
	Roots map[string]string `json:"roots,omitempty"`
	// Sides are those of them that are side chats.
	Sides []string `json:"sides,omitempty"`
	// Held is true once it has been seen to hold a session.
	Held bool `json:"held,omitempty"`
	// Switched is when the session on screen was last seen to change.
	Switched  time.Time                `json:"switched,omitzero"`
	Log       kit.Follower             `json:"log"`
	Subagents map[string]*kit.Follower `json:"subagents,omitempty"`
	// Version is nil until it has been sought.
	Version *string `json:"version,omitempty"`
}

type watcher struct {
	cursor
	sessions sessions
	system   proc.System
	inner    program.Member
	title    title
	hosted   bool
	// readySince is since when the title has said that there is no turn.
	readySince time.Time
}

func (f finder) Watch(in program.Instance, trace program.Trace) program.Watcher {
	learnt := kit.ReadCursor[cursor](trace.Cursor)
	return &watcher{cursor: learnt, sessions: f.sessions, system: f.System, inner: *in.Inner(), hosted: trace.Hosted}
}

func (w *watcher) Cursor() program.Cursor {
	data, _ := json.Marshal(w.cursor)
	return data
}

func (w *watcher) Poll(look program.Look) (program.Status, []program.Event) {
	now := look.Now
	w.title = parseTitle(look.Title)
	stamp, _ := files.StampOf(w.sessions.lockDir())
	// A lock's file may be there before this process takes it.
	if stamp != w.Stamp || len(w.withPrefix()) != 1 {
		w.Stamp = stamp
		w.readLocks()
	}
	shown := w.shown()
	if shown.Rank <= program.ByArgv {
		return program.Status{Shown: shown, Version: w.version(), Dir: w.dir(), WarmingUp: true}, nil
	}
	w.Held = true
	if shown.Session != w.Log.Session {
		if w.Log.Session != "" {
			w.Switched = now
		}
		w.Log = kit.Follower{Session: shown.Session}
	}
	events, err := w.Log.Poll(w.sessions.Logs)
	// The title of a side chat says nothing of its session's turn.
	isAside := slices.ContainsFunc(w.withPrefix(), w.isSide)
	if shown.Rank != program.ByOwnWord || w.title.state != ready || isAside {
		w.readySince = now
	}
	if w.title.state != working {
		w.Log.DropEarlier(w.inner.Started)
	}
	w.readySince = cmp.Or(w.readySince, now)
	events = append(events, w.Log.Rest(w.readySince, now)...)
	status := w.Log.Status(w.inner.Started)
	status.Activity.Subagents, status.Settings = w.subagentsOf(shown.Session), w.Log.Settings
	shown.Since = w.Switched
	status.Shown, status.Err = w.Log.Qualify(shown, w.inner, w.Switched), err
	status.Dir, status.Version, status.Opened, status.HasHistory = w.dir(), w.version(), true, w.Log.Path != ""
	status.Aside, status.HasAside = isAside, slices.ContainsFunc(w.Sides, w.sessions.Has)
	return status, events
}

func (w *watcher) readLocks() {
	var known bool
	w.Open, known = w.sessions.lockedBy(w.system, w.inner.PID)
	if !known && w.title.prefix != "" {
		// Only the title says which locks are its own: that session's, and its subagents'.
		w.Open = w.sessions.heldLike(func(id string) bool {
			return strings.HasPrefix(id, w.title.prefix) || strings.HasPrefix(w.rootOf(id), w.title.prefix)
		})
	}
	w.Sides = slices.DeleteFunc(w.Sides, func(id string) bool { return !slices.Contains(w.Open, id) })
	maps.DeleteFunc(w.Roots, func(id, _ string) bool { return !slices.Contains(w.Open, id) })
	maps.DeleteFunc(w.Subagents, func(id string, _ *kit.Follower) bool { return !slices.Contains(w.Open, id) })
}

// withPrefix returns the open sessions that the title could mean.
func (w *watcher) withPrefix() []string {
	prefix := w.title.prefix
	return slices.DeleteFunc(slices.Clone(w.Open), func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) })
}

func (w *watcher) isSide(id string) bool { return slices.Contains(w.Sides, id) }

// rootOf returns the session that a subagent or a side chat belongs to, or else id.
func (w *watcher) rootOf(id string) string {
	if root := w.Roots[id]; root != "" || id == w.Log.Session {
		return cmp.Or(root, id)
	}
	m := metaOf(w.sessions.Path(id))
	if m.Cwd == "" {
		return id
	}
	if w.Roots == nil {
		w.Roots = map[string]string{}
	}
	w.Roots[id] = id
	switch {
	case m.IsSideChat && slices.Contains(w.Open, m.ForkedFrom):
		w.Roots[id], w.Sides = m.ForkedFrom, append(w.Sides, id)
	case m.Parent != "":
		w.Roots[id] = cmp.Or(m.Root, m.Parent)
	}
	return w.Roots[id]
}

func (w *watcher) roots() []string {
	return slices.DeleteFunc(slices.Clone(w.Open), func(id string) bool { return w.rootOf(id) != id })
}

// shown believes a title only if the process holds the session that it names, since a title
// outlasts whatever set it. Its argv goes stale at /new, and is no evidence.
func (w *watcher) shown() program.Shown {
	pid, named, roots := w.inner.PID, w.withPrefix(), w.roots()
	isYoung := time.Since(w.inner.Started) < time.Minute
	switch tellsInTitle := slices.Contains(w.inner.Args, titleSetting); {
	case len(named) == 1:
		id := w.rootOf(named[0])
		evidence := fmt.Sprintf("its title names %s, which pid %d holds", id, pid)
		return program.Shown{Session: id, Rank: program.ByOwnWord, Evidence: evidence, Changing: w.title.state == starting}
	case tellsInTitle && !w.Held && (isYoung || len(roots) == 0):
		return w.opening(isYoung)
	case len(roots) == 1:
		evidence := fmt.Sprintf("pid %d holds the lock of %s, and of no other session", pid, roots[0])
		return program.Shown{Session: roots[0], Rank: program.ByLock, Evidence: evidence}
	case len(roots) > 1:
		return program.Shown{Evidence: fmt.Sprintf("its title names no session, and pid %d holds %s", pid, strings.Join(roots, " and "))}
	}
	return program.Shown{Evidence: fmt.Sprintf("pid %d holds no session, as when Codex's daemon runs its turns", pid)}
}

// opening is for a Codex that has yet to open a session, as while it asks about its folder.
func (w *watcher) opening(isYoung bool) program.Shown {
	shown := program.Shown{Evidence: "its title names no session yet", Changing: isYoung}
	if id := w.inner.StartedOn; id != "" && w.hosted {
		shown.Session, shown.Rank, shown.Untouched = id, program.ByArgv, true
		shown.Evidence += ", and its argv names " + id
	}
	return shown
}

// subagentsOf returns those of a session that are at work. Each has a transcript of its own.
func (w *watcher) subagentsOf(root string) (atWork []string) {
	for _, id := range w.Open {
		if id == root || w.rootOf(id) != root {
			continue
		}
		if w.Subagents == nil {
			w.Subagents = map[string]*kit.Follower{}
		}
		log := cmp.Or(w.Subagents[id], &kit.Follower{Session: id})
		_, err := log.Poll(w.sessions.Logs)
		log.DropEarlier(w.inner.Started)
		w.Subagents[id] = log
		if err != nil || log.InTurn || log.Last.IsZero() && !w.isSide(id) {
			atWork = append(atWork, id)
		}
	}
	return atWork
}

// Others leaves out a session that is only waiting to be let go of.
func (w *watcher) Others(time.Time) (others []program.Other) {
	w.readLocks()
	for _, id := range w.roots() {
		if id == w.Log.Session {
			continue
		}
		log := kit.Follower{Session: id}
		_, err := log.Poll(w.sessions.Logs)
		log.DropEarlier(w.inner.Started)
		activity := log.Status(w.inner.Started).Activity
		activity.Subagents = w.subagentsOf(id)
		if activity.Turn || len(activity.Subagents) > 0 || err != nil {
			others = append(others, program.Other{Session: id, Activity: activity, Err: err})
		}
	}
	return others
}

// dir is the folder that this process has recorded, or else the one that it was started in.
func (w *watcher) dir() string {
	if w.Log.DirAt.After(w.inner.Started) {
		return w.Log.Dir
	}
	if dir := syntax.Parse(w.inner.Args).Value("-C", "--cd"); filepath.IsAbs(dir) {
		return dir
	}
	return w.system.Cwd(w.inner.PID)
}

// version asks the executable that a host has run, once, unless that has been replaced since.
// Codex writes its version only into a session that it creates.
func (w *watcher) version() string {
	if w.Version == nil && w.hosted && !w.inner.Script {
		env := w.system.Environ(w.inner.PID)
		version := ""
		if bin, found := files.Executable(w.inner.Path, env.Get("PATH")); found && files.UnchangedSince(bin, w.inner.Started) {
			version, _ = Traits.Version(context.Background(), bin, env)
		}
		w.Version = &version
	}
	return *cmp.Or(w.Version, new(string))
}
