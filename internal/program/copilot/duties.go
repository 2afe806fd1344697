package copilot

import (
	"context"
	"slices"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/proc"
	"ca/internal/program"
)

const (
	scheduleCreated   = "session.schedule_created"
	scheduleCancelled = "session.schedule_cancelled"
	remoteChanged     = "session.remote_steerable_changed"
)

var dutyTypes = []string{scheduleCreated, scheduleCancelled, remoteChanged, sessionStart, sessionResume}

// sessionDuties is the fold of a whole log, as Copilot makes it when it resumes a
// session. A schedule that has run for the last time is logged as cancelled.
type sessionDuties struct {
	schedules []int
	remote    bool
}

func (d *sessionDuties) apply(l logtail.Line) {
	e, ok := parseEvent(l, dutyTypes)
	switch {
	case !ok:
	case e.Type == scheduleCreated || e.Type == scheduleCancelled:
		d.schedules = slices.DeleteFunc(d.schedules, func(id int) bool { return id == e.Data.Schedule })
		if e.Type == scheduleCreated {
			d.schedules = append(d.schedules, e.Data.Schedule)
		}
	default:
		d.remote = e.Data.Remote
	}
}

func (f finder) Duties(ctx context.Context, in program.Instance, sessions []string) (program.Duties, error) {
	inner := in.Inner()
	paths, folds := make([]string, len(sessions)), make([]sessionDuties, len(sessions))
	for i, id := range sessions {
		paths[i] = f.logs.home.events(id)
	}
	mayCount := func(_ files.File, l logtail.Line) bool {
		name := typeOf(l)
		return name == nil || slices.Contains(dutyTypes, string(name))
	}
	err := logtail.Filter(ctx, paths, maxEventLine, mayCount, func(i int, _ files.File, l logtail.Line) error {
		folds[i].apply(l)
		return nil
	})
	// The flag counts even while it has no connection, since it may get one.
	duties := program.Duties{Remote: syntax.Parse(inner.Args).Has("--remote")}
	for _, fold := range folds {
		duties.Schedules, duties.Remote = duties.Schedules+len(fold.schedules), duties.Remote || fold.remote
	}
	children := f.Table.Children(inner.PID)
	duties.KeepAlive = slices.ContainsFunc(children, func(p proc.Process) bool { return keepsAwake(f.System.Argv(p.PID)) })
	return duties, err
}
