package codex

import (
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
)

// Codex holds a flock on thread-writer-locks/<id>.lock for each session that it has open,
// and for a minute after it has left one. The file may outlast it.

func (h home) lockDir() string { return string(h) + "/thread-writer-locks" }

// lockedBy returns the sessions whose locks a process has open. It returns false on a Mac,
// which does not tell.
func (h home) lockedBy(system proc.System, pid int) (ids []string, known bool) {
	open := system.OpenFiles(pid)
	for _, path := range open {
		if id, ok := program.ParseID(strings.TrimSuffix(filepath.Base(path), ".lock")); ok && strings.HasSuffix(filepath.Dir(path), "/thread-writer-locks") {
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
