package fleet

import (
	"fmt"
	"time"

	"ca/internal/state"
	"ca/supervisor/internal/policy"
)

// Judge sets the verdict on the agent and on each of its stacks.
func (a *Agent) Judge(now time.Time) {
	if a.Live == nil || a.ObserveErr != nil {
		a.judgeAbsence(now)
		return
	}
	a.Live.Pin, a.Live.HostStarting = a.pinFacts(), a.HostStarting()
	a.Live.HostBehind = a.HostStarting() && a.Run.Host == a.Host.ID
	for _, s := range a.Stacks {
		s.Judge(now)
	}
	a.Verdict = a.Live.Verdict
	for _, second := range a.Duplicates() {
		a.Verdict = a.WithSecond(second.Verdict, second.Inner().PID)
	}
	a.Since, a.LastActivity = a.Live.Activity.Since, a.Live.Activity.Active
	if a.LastActivity.IsZero() {
		a.LastActivity = a.Live.Activity.Last
	}
	if a.Since.IsZero() {
		a.Since = a.Live.Inner().Started
	}
}

// wrapperTime is too short for a program that a wrapper runs under another name to have begun any work.
const wrapperTime = 2 * time.Second

func (a *Agent) judgeAbsence(now time.Time) {
	absence := policy.Absence{
		Hosted: a.Hosted(), Holding: a.Holding(), Asleep: a.Asleep(), Drained: a.Record.Drain != nil, Wanted: a.Wanted(),
		Failed: a.Run.Phase == state.Failed || a.Run.Phase == state.Crashed || a.Asleep() && a.Run.Error != "",
	}
	if away := a.Record.Away; away != nil {
		absence.MovedTo, absence.Arrived = away.To, away.Arrived
	}
	a.Since = a.Run.At
	switch outside := a.OutsideTmux; {
	case a.ObserveErr != nil:
		absence.Unseen, a.Since = a.ObserveErr.Error(), time.Time{}
	case a.Hosted() && a.Run.Host == a.Host.ID && a.HostStarting() && now.Sub(a.Run.At) > policy.StartTime:
		absence.Unseen = "what its host started is not recognised as " + a.Home.Name
	case a.Hosted():
	case outside != nil && outside.PaneClosed:
		absence.Unseen = fmt.Sprintf("its pane is gone, and pid %d is still shutting down", outside.PID)
	case outside != nil:
		absence.Unseen = fmt.Sprintf("pid %d runs on another tmux server; see `ca doctor`, and check tmux_socket", outside.PID)
	case absence.Drained:
		a.Since = a.Record.Drain.At
	}
	a.Verdict = policy.JudgeAbsence(absence)
	if s := a.Stranger; s != nil && absence.Unseen == "" && now.Sub(s.Started) > wrapperTime {
		a.Verdict = a.WithStranger(s.PID)
	}
}
