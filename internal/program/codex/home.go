package codex

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// home is Codex's data folder.
type home string

// sessions is the transcripts in a home.
type sessions struct {
	home
	kit.Logs
}

var _ program.Sessions = sessions{}

func (h home) sessions() sessions { return sessions{h, kit.Logs{Format: h}} }

// Dir implements program.Sessions.
func (h home) Dir() string { return string(h) + "/sessions" }

// dayFolder returns the folder for a transcript that began at a time.
func (h home) dayFolder(began time.Time) string { return h.Dir() + began.Format("/2006/01/02") }

// timeOf returns when a session began, which its id tells.
func timeOf(id string) time.Time {
	parsed, _ := uuid.Parse(id)
	return time.Unix(parsed.Time().UnixTime())
}

// idOf returns the session of a file named rollout-<time>-<id>.jsonl.
func idOf(name string) (string, bool) {
	const idLength = 36
	rest, isLog := strings.CutSuffix(name, ".jsonl")
	id, isID := program.ParseID(rest[max(len(rest)-idLength, 0):])
	return id, isLog && isID && strings.HasPrefix(name, "rollout-")
}

// Path implements kit.Format. The folder is by the local date, in whichever zone that was.
func (h home) Path(id string) string {
	if id == "" {
		return ""
	}
	for _, days := range []int{0, -1, 1} {
		dir := h.dayFolder(timeOf(id).UTC().AddDate(0, 0, days))
		names, _ := files.Names(dir)
		if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, id+".jsonl") }); i >= 0 {
			return dir + "/" + names[i]
		}
	}
	if parsed, _ := uuid.Parse(id); parsed.Version() != 7 {
		// Early versions' ids do not tell.
		all, _ := h.all()
		return all[id]
	}
	return ""
}

// all returns every transcript's path, by session.
func (h home) all() (map[string]string, error) {
	found := map[string]string{}
	paths, err := fs.Glob(os.DirFS(h.Dir()), "*/*/*/rollout-*.jsonl")
	for _, path := range paths {
		if id, ok := idOf(filepath.Base(path)); ok {
			found[id] = h.Dir() + "/" + path
		}
	}
	return found, err
}

// List implements program.Sessions.
func (h home) List() ([]string, error) {
	all, err := h.all()
	return slices.Collect(maps.Keys(all)), err
}

// NewID implements program.Sessions, for a fork.
func (home) NewID() string { return uuid.Must(uuid.NewV7()).String() }

// FirstID implements program.Sessions.
func (home) FirstID(string) string { return "" }

// meta is what a transcript's first line says.
type meta struct {
	Cwd        string `json:"cwd"`
	Originator string `json:"originator"`
	// Parent is the session that a subagent works for, and Root the one at the top.
	Parent string `json:"parent_thread_id"`
	Root   string `json:"session_id"`
	// ForkedFrom holds the start of its history.
	ForkedFrom string `json:"forked_from_id"`
	// IsSideChat is true for a fork that /side or /btw has opened beside its session.
	IsSideChat bool `json:"attached_thread"`
}

func metaOf(path string) meta {
	var first struct {
		Payload meta `json:"payload"`
	}
	kit.FirstLines(path, func(line []byte) bool { kit.Decode(line, &first); return false })
	return first.Payload
}

// InFolders implements program.Sessions.
func (s sessions) InFolders(dirs []string) (map[string]program.Info, error) {
	all, err := s.all()
	found, among := map[string]program.Info{}, map[string]string{}
	folders := files.NewFolders(dirs)
	for id, path := range all {
		m := metaOf(path)
		if _, known := among[m.Cwd]; !known {
			among[m.Cwd] = folders.Find(m.Cwd)
		}
		if among[m.Cwd] != "" && m.Parent == "" && !m.IsSideChat {
			info, _ := s.Info(id)
			info.Folder = among[m.Cwd]
			found[id] = info
		}
	}
	return found, err
}

// Info implements program.Sessions. Its Cwd is the folder that the session began in.
func (s sessions) Info(id string) (program.Info, error) {
	if !s.Has(id) {
		return program.Info{}, fs.ErrNotExist
	}
	m := metaOf(s.Path(id))
	info := program.Info{Cwd: m.Cwd, Title: s.Title(id), Updated: s.LastActivity(id)}
	if !slices.Contains([]string{"codex-tui", "codex_cli_rs"}, m.Originator) {
		info.Client = m.Originator
	}
	return info, nil
}

// Unprompted implements program.Sessions. A /fork's own file holds only what came after it.
func (s sessions) Unprompted(id string) bool {
	return s.Logs.Unprompted(id) && metaOf(s.Path(id)).ForkedFrom == ""
}

// Title implements program.Sessions.
func (h home) Title(id string) string {
	const reach = 1 << 20
	var named struct {
		Name string `json:"thread_name"`
	}
	kit.LastLines(string(h)+"/session_index.jsonl", reach, func(line []byte) bool {
		if id != "" && bytes.Contains(line, []byte(id)) {
			kit.Decode(line, &named)
		}
		return named.Name == ""
	})
	return named.Name
}

// Fork implements program.Sessions. Unlike /fork's, the copy does not need the first's file,
// though it needs any that the first does.
func (s sessions) Fork(ctx context.Context, from, to, _ string) (program.Duties, error) {
	began := timeOf(to)
	path := s.dayFolder(began) + began.Format("/rollout-2006-01-02T15-04-05-") + to + ".jsonl"
	return program.Duties{}, s.Copy(ctx, from, path, func(line []byte) []byte {
		return bytes.ReplaceAll(line, []byte(`:"`+from+`"`), []byte(`:"`+to+`"`))
	})
}

// Files implements program.Sessions. A /fork needs the transcripts that it was made from.
func (h home) Files(id string) (all []program.File, _ error) {
	for next := id; next != ""; {
		path := h.Path(next)
		switch {
		case path == "" && next == id:
			return nil, nil
		case path == "" || slices.ContainsFunc(all, func(f program.File) bool { return f.Transcript == next }):
			return nil, fmt.Errorf("session %s was forked from %s, whose transcript is missing from %s; put it back", id, next, h.Dir())
		}
		all, next = slices.Insert(all, 0, kit.FileAt(string(h), path, next)), metaOf(path).ForkedFrom
	}
	return all, nil
}

// PlaceFor implements program.Sessions.
func (h home) PlaceFor(f program.File, _, _ string) string {
	return cmp.Or(h.Path(f.Transcript), string(h)+"/"+f.Path)
}

// Codex holds a flock on thread-writer-locks/<id>.lock for each session that it has open,
// and for a minute after it has left one. The file may outlast it.

func (h home) lockDir() string { return string(h) + "/thread-writer-locks" }

// lockedBy returns the sessions whose locks a process has open. It returns false on a Mac,
// which does not tell.
func (h home) lockedBy(system proc.System, pid int) (ids []string, known bool) {
	open := system.OpenFiles(pid)
	for _, path := range open {
		id, ok := program.ParseID(strings.TrimSuffix(filepath.Base(path), ".lock"))
		if ok && strings.HasSuffix(filepath.Dir(path), "/thread-writer-locks") {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), len(open) > 0
}

func (h home) isHeld(id string) bool { return files.IsLocked(h.lockDir() + "/" + id + ".lock") }

// heldLike returns the sessions that anyone holds, and that pass a test.
func (h home) heldLike(wanted func(id string) bool) (ids []string) {
	names, _ := files.Names(h.lockDir())
	for _, name := range names {
		if id, ok := program.ParseID(strings.TrimSuffix(name, ".lock")); ok && wanted(id) && h.isHeld(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Claims implements program.Sessions.
func (h home) Claims(id string, running program.Running) ([]program.Claim, []program.StaleLock, error) {
	evidence := "it holds " + h.lockDir() + "/" + id + ".lock"
	for pid, in := range running.ByPID {
		if ids, _ := h.lockedBy(proc.Local, pid); slices.Contains(ids, id) {
			return []program.Claim{{ID: in.Inner().ID, Label: in.Label, Evidence: evidence}}, nil, nil
		}
	}
	if len(running.Holding) == 0 && h.isHeld(id) {
		return []program.Claim{{Label: "some app that runs Codex", Evidence: evidence}}, nil, nil
	}
	return nil, nil, nil
}
