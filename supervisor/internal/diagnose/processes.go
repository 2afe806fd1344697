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
	f := Note(Stacked, "", "").about(shown.Session, pidsOf(superseded)...)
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
		f.Severity = api.Fault
		f.advise(whenUnclear, e.Name, e.command("restart", "--force"))
	case !live.OnTerminal:
		f.Action = "nothing is killed while it is " + e.Reason
	case e.Hosted():
		f.Action, f.Fix = "kill the superseded in place", Fix{Op: Reap, Stack: live}
	case f.Severity == api.Note:
		f.advise("left alone; %s frees its memory", e.command("restart"))
	case len(e.Duplicates()) > 0:
		// The replacement below would end the duplicates too.
		f.Action = "nothing is killed until its second " + e.Home.Name + " is gone"
	default:
		// Killing the outer ones would hand the terminal back to the shell.
		f.Action = "restart it in its pane, under a host, on the session shown"
		f.Fix.Op, f.Wait = Replace, wait(live)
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
		evidence := fmt.Sprintf("pid %d in pane %s is %s, beside pid %d in pane %s",
			inner.PID, s.Pane.ID, where, live.Inner().PID, live.Pane.ID)
		const action = "nothing is killed, since it is unclear which one is on screen; exit one of them"
		f := Report(Duplicate, evidence, action)
		hidden := !s.OnTerminal || live.Pane.Visible && !s.Pane.Visible
		if hidden && live.OnTerminal && live.Shown.Settled() && s.Shown.Session != "" {
			f.Action, f.Fix, f.Wait = "end the one that is not on screen", Fix{Op: EndStack, Stack: s}, wait(s)
		}
		e.add(f.about(s.Shown.Session, pidsOf(s.Members)...))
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
		evidence := fmt.Sprintf("pid %d has no terminal; %s", inner.PID, o.Shown.Evidence)
		f := Report(Detached, evidence, "nothing is killed, since its session is unclear")
		if known {
			f.Action, f.Fix, f.Wait = "end it", Fix{Op: EndStack, Stack: o.Stack}, wait(o.Stack)
		}
		e.add(f.about(o.Shown.Session, pidsOf(o.Members)...))
	}
}

func (e *exam) leftovers() {
	var targets []proc.ID
	var parts []string
	for _, l := range e.snap.Leftovers {
		// A host ends what is left in its own group before it starts the next run.
		isHostsJob := e.Hosted() && e.Live == nil && l.Processes[0].Group == e.Host.Group
		if l.Of(e.Agent) && !isHostsJob {
			targets = append(targets, proc.IDs(l.Processes)...)
			command := render.Clip(strings.Join(l.Argv[:min(len(l.Argv), 2)], " "), 60)
			parts = append(parts, fmt.Sprintf("pid %d (%s)", l.Processes[0].PID, command))
		}
	}
	if len(parts) > 0 {
		evidence := strings.Join(parts, ", ") + " outlived the " + e.Home.Name + " whose process group they are in"
		f := Report(Leftover, evidence, "end them")
		f.PIDs, f.Fix = proc.PIDs(targets), Fix{Op: EndProcesses, Targets: targets}
		e.add(f)
	}
}
