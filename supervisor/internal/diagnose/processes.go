package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// The findings whose fixes signal processes.

func pidsOf(list []program.Member) []int {
	pids := make([]int, len(list))
	for i, c := range list {
		pids[i] = c.PID
	}
	return pids
}

// wait says why a stack may not be ended yet.
func wait(s *fleet.Stack) string { return s.Verdict.Against(policy.Fix).String() }

func (e *exam) stack() {
	if e.Live == nil || len(e.Live.Superseded()) == 0 {
		return
	}
	live, superseded := e.Live, e.Live.Superseded()
	shown := live.Shown
	f := Finding{Kind: Stacked, Severity: api.Note, Session: shown.Session, PIDs: pidsOf(superseded)}
	var parts []string
	for _, c := range superseded {
		on := "the same session"
		if from := c.StartedOn; from != "" && from != shown.Session {
			f.Severity, on = api.Fault, from
		}
		parts = append(parts, fmt.Sprintf("pid %d, started on %s, waits above pid %d", c.PID, on, live.Inner().PID))
	}
	f.Evidence = strings.Join(append(parts, shown.Evidence), "; ")
	switch {
	case shown.Changing && e.now.Sub(live.Inner().Started) < policy.StartTime:
		f.Severity, f.Action = api.Note, "nothing yet: a restart is under way"
	case !shown.Settled() || e.unclear():
		f.Severity, f.Action = api.Fault, unclearAction(e.Name)
	case !live.OnTerminal:
		f.Action = "nothing is killed while it is " + e.Reason
	case e.Hosted():
		f.Action, f.Fix = "kill the superseded in place", Fix{Op: Reap, Stack: live}
	case f.Severity == api.Note:
		f.Action = fmt.Sprintf("left alone; `ca restart %s` frees its memory", e.Name)
	default:
		// Killing the outer ones would hand the terminal back to the shell.
		f.Action, f.Fix = "restart it in its pane, under a host, on the session shown", Fix{Op: Replace, Wait: wait(live)}
	}
	// A replacement ends duplicates too, so they must be out of the way.
	if f.Fix.Op == Replace && len(e.Duplicates()) > 0 {
		f.Action, f.Fix = "nothing is killed until its second "+e.Home.Name()+" is gone", Fix{}
	}
	e.add(f)
}

func (e *exam) duplicates() {
	for _, s := range e.Duplicates() {
		inner, live := s.Inner(), e.Live
		where := "on the same session"
		if inner.Stopped {
			where = "suspended"
		} else if !s.OnTerminal {
			where = "in the background"
		}
		f := Finding{
			Kind: Duplicate, Severity: api.Fault, Session: s.Shown.Session, PIDs: pidsOf(s.Members),
			Evidence: fmt.Sprintf("pid %d in pane %s is %s, beside pid %d in pane %s", inner.PID, s.Pane.ID, where, live.Inner().PID, live.Pane.ID),
			Action:   "nothing is killed, since it is unclear which one is on screen; exit one of them",
		}
		hidden := !s.OnTerminal || live.Pane.Visible && !s.Pane.Visible
		if hidden && live.OnTerminal && live.Shown.Settled() && s.Shown.Session != "" {
			f.Action, f.Fix = "end the one that is not on screen", Fix{Op: EndStack, Stack: s, Wait: wait(s)}
		}
		e.add(f)
	}
}

func (e *exam) detached() {
	for i := range e.snap.Outside {
		o := &e.snap.Outside[i]
		inner := o.Inner()
		known := o.Shown.Session != ""
		ours := e.Owns(o.Shown.Session) || !known && e.Owns(inner.StartedOn) || slices.Contains(o.IDs(), e.Run.Live)
		if !o.Detached || !ours {
			continue
		}
		f := Finding{
			Kind: Detached, Severity: api.Fault, Session: o.Shown.Session, PIDs: pidsOf(o.Members),
			Evidence: fmt.Sprintf("pid %d has no terminal; %s", inner.PID, o.Shown.Evidence),
			Action:   "nothing is killed, since its session is unclear",
		}
		if known {
			f.Action, f.Fix = "end it", Fix{Op: EndStack, Stack: &o.Stack, Wait: wait(&o.Stack)}
		}
		e.add(f)
	}
}

func (e *exam) leftovers() {
	f := Finding{Kind: Leftover, Severity: api.Fault, Action: "end them", Fix: Fix{Op: EndProcesses}}
	var parts []string
	for _, l := range e.snap.Leftovers {
		// A host sweeps up before it starts the next run.
		if sweeping := e.Hosted() && e.Live == nil && l.Processes[0].Group == e.Host.Group; l.Of(e.Agent) && !sweeping {
			f.Fix.Targets = append(f.Fix.Targets, proc.IDs(l.Processes)...)
			parts = append(parts, fmt.Sprintf("pid %d (%s)", l.Processes[0].PID, render.Clip(strings.Join(l.Argv[:min(len(l.Argv), 2)], " "), 60)))
		}
	}
	if len(parts) > 0 {
		f.PIDs, f.Evidence = proc.PIDs(f.Fix.Targets), strings.Join(parts, ", ")+" outlived the "+e.Home.Name()+" whose process group they are in"
		e.add(f)
	}
}
