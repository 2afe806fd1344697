package copilot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Fork implements program.Sessions. It copies what /fork does, which 1.0.63 lacks, and
// which would take the first agent off its session.
func (h Home) Fork(ctx context.Context, from, to, dir string) (program.Duties, error) {
	// Its name is no id, so nothing takes it for a session.
	staging := h.session(".fork-" + to)
	defer func() { _ = os.RemoveAll(staging) }()
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return program.Duties{}, err
	}
	dropped, err := h.forkEvents(ctx, from, to, staging)
	if err == nil {
		err = h.forkInfo(from, to, dir, staging)
	}
	if err == nil {
		err = copyNotes(ctx, h.session(from), staging)
	}
	if err == nil {
		err = os.Rename(staging, h.session(to))
	}
	return dropped, err
}

// unfinished is what a log leaves open, for a Copilot that resumes it to take up.
type unfinished struct {
	sessionDuties
	approvals []string
}

func (u *unfinished) apply(l logtail.Line) {
	u.sessionDuties.apply(l)
	if e, ok := parseEvent(l, []string{permissionRequested, permissionCompleted}); ok {
		u.approvals = slices.DeleteFunc(u.approvals, func(id string) bool { return id == e.Data.Request })
		if e.Type == permissionRequested {
			u.approvals = append(u.approvals, e.Data.Request)
		}
	}
}

// closing returns the events that close all of it. Left open, a schedule would run in
// both agents, and 1.0.63 would ask for an approval that it cannot act on.
func (u *unfinished) closing() (lines string) {
	now := time.Now()
	for _, id := range u.schedules {
		lines += eventLine(scheduleCancelled, now, fmt.Sprintf(`{"id":%d}`, id))
	}
	for _, id := range u.approvals {
		lines += eventLine(permissionCompleted, now, fmt.Sprintf(`{"requestId":%q,"result":{"kind":"cancelled"}}`, id))
	}
	if u.remote {
		lines += eventLine(remoteChanged, now, `{"remoteSteerable":false}`)
	}
	return lines
}

// forkEvents copies the whole lines that the log has now.
func (h Home) forkEvents(ctx context.Context, from, to, staging string) (program.Duties, error) {
	f, err := files.Open(h.events(from))
	if err != nil {
		return program.Duties{}, err
	}
	defer f.Close()
	var open unfinished
	var end int64
	err = files.WriteFrom(staging+"/events.jsonl", func(w io.Writer) error {
		err := logtail.Forward(f, 0, f.Size, maxEventLine, func(l logtail.Line) error {
			end = l.End + 1
			if l.Open {
				return nil
			}
			open.apply(l)
			if _, isStart := parseEvent(l, []string{sessionStart}); isStart {
				l.Head = bytes.Replace(l.Head, []byte(`"`+from+`"`), []byte(`"`+to+`"`), 1)
			}
			return cmp.Or(l.Copy(w, f), ctx.Err())
		})
		if err == nil && end < f.Size {
			err = errors.New("the log was rewritten as it was read")
		}
		if err == nil {
			_, err = io.WriteString(w, open.closing())
		}
		return err
	})
	return program.Duties{Schedules: len(open.schedules), Remote: open.remote}, err
}

// forkInfo writes a workspace.yaml that has nothing of the first session's ties to a
// repository or to a remote task. Copilot fills those in again.
func (h Home) forkInfo(from, to, dir, staging string) error {
	info, _ := h.Info(from)
	now := time.Now().UTC().Truncate(time.Millisecond)
	data, err := yaml.Marshal(struct {
		ID        string    `yaml:"id"`
		Cwd       string    `yaml:"cwd"`
		Client    string    `yaml:"client_name"`
		Name      string    `yaml:"name"`
		Summaries int       `yaml:"summary_count"`
		Created   time.Time `yaml:"created_at"`
		Updated   time.Time `yaml:"updated_at"`
	}{to, files.Real(dir), ownClient, strings.TrimSpace(info.Title + " (fork)"), info.Summaries, now, now})
	if err != nil {
		return err
	}
	return files.Write(staging+"/workspace.yaml", data)
}

// notCopied begin the names of what is written apart, belongs to a process, or would let
// a rewind in the copy restore the first agent's files.
var notCopied = []string{"events.jsonl", "workspace.yaml", "inuse.", ".workspace-fork.lock", "rewind-", "session.db-shm"}

// copyNotes copies the plan, the checkpoints and the session's other files.
func copyNotes(ctx context.Context, from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		source, copied := filepath.Join(from, path), filepath.Join(to, path)
		switch {
		case err != nil || path == ".":
		case kit.StartsWith(path, notCopied...) && entry.IsDir():
			return fs.SkipDir
		case kit.StartsWith(path, notCopied...):
		case entry.IsDir():
			err = os.Mkdir(copied, 0o700)
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(source)
			if err == nil {
				err = os.Symlink(target, copied)
			}
		case entry.Type().IsRegular():
			var info fs.FileInfo
			info, err = entry.Info()
			if err == nil {
				err = cmp.Or(files.Copy(source, copied), os.Chmod(copied, info.Mode().Perm()))
			}
		}
		if files.Missing(err) {
			// The first agent may be at work, and have removed it.
			err = nil
		}
		return cmp.Or(err, ctx.Err())
	})
}
