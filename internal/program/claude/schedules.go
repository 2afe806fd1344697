package claude

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"time"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Claude keeps a session's schedules only in its transcript, and reads them back at a resume.

// job is what CronCreate, CronDelete or ScheduleWakeup returns.
type job struct {
	ID        string `json:"id"`
	Schedule  string `json:"humanSchedule"`
	Recurring bool   `json:"recurring"`
	// The times are in milliseconds.
	NextAt int64 `json:"nextFireAt"`
	WakeAt int64 `json:"scheduledFor"`
	MaxAge int64 `json:"maxAgeMs"`
}

// schedules gives, by id, when each job will have run for the last time.
type schedules map[string]time.Time

// mayTellOfJob rules out nearly every line without parsing it.
func mayTellOfJob(text []byte) bool {
	return bytes.Contains(text, []byte(`"toolUseResult":{"id":`)) || bytes.Contains(text, []byte(`"toolUseResult":{"scheduledFor":`))
}

func (all schedules) apply(text []byte) {
	// Versions that do not say let a recurring job run for a week.
	const usualAge = 7 * 24 * time.Hour
	var l line
	var j job
	kit.Decode(text, &l)
	switch kit.Decode(l.Result, &j); {
	case j.WakeAt != 0:
		all["wakeup"] = time.UnixMilli(j.WakeAt)
	case j.Schedule == "":
		delete(all, j.ID)
	case j.Recurring || j.NextAt == 0:
		all[j.ID] = l.Time.Add(cmp.Or(time.Duration(j.MaxAge)*time.Millisecond, usualAge))
	default:
		all[j.ID] = time.UnixMilli(j.NextAt)
	}
}

func (all schedules) count(now time.Time) (n int) {
	for _, end := range all {
		if end.After(now) {
			n++
		}
	}
	return n
}

func (f finder) Duties(ctx context.Context, in program.Instance, ids []string) (program.Duties, error) {
	e, _ := readEntry(in.Inner().Log)
	jobs := schedules{}
	keep := func(_ files.File, l logtail.Line) bool { return mayTellOfJob(l.Head) }
	err := logtail.Filter(ctx, []string{f.Path(ids[0])}, kit.MaxLine, keep, func(_ int, _ files.File, l logtail.Line) error {
		jobs.apply(l.Head)
		return nil
	})
	return program.Duties{Schedules: jobs.count(time.Now()), Remote: e.Bridge != "" || syntax.Parse(in.Inner().Args).Has("--remote-control", "--rc")}, err
}

// Fork implements program.Sessions. Without its result's own fields, a job is not read back.
func (s sessions) Fork(ctx context.Context, from, to, dir string) (program.Duties, error) {
	project := s.Dir() + "/" + slug(files.Real(dir))
	if len(filepath.Base(project)) > longestSlug {
		// Claude resumes a session from wherever its one file is.
		project = filepath.Dir(s.Path(from))
	}
	jobs := schedules{}
	staysAnchored := files.Same(s.Anchor(from).Dir, dir)
	err := s.Copy(ctx, from, project+"/"+to+".jsonl", func(text []byte) []byte {
		if !staysAnchored {
			text = withoutAnchor(text)
		}
		if mayTellOfJob(text) {
			jobs.apply(text)
			text = bytes.Replace(text, []byte(`"toolUseResult":`), []byte(`"toolUseResultBeforeFork":`), 1)
		}
		return bytes.ReplaceAll(text, []byte(`:"`+from+`"`), []byte(`:"`+to+`"`))
	})
	return program.Duties{Schedules: jobs.count(time.Now())}, err
}
