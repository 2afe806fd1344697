package fleet

import (
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/policy"
	"ca/tmux"
)

// Agent is everything observed about one agent.
type Agent struct {
	Name, Workspace string
	Home            Home
	Record          state.Record
	Run             state.Run
	Pin             string
	// RecordErr is why its record or run file cannot be used.
	RecordErr error
	PinErr    error

	// Panes are those of its tmux session, and any that its program was moved to.
	Panes []tmux.Pane
	// TmuxSession is the id of its tmux session, if that exists. Another agent's
	// pane, joined to it, may be all that is left in it.
	TmuxSession string
	// NameClash is a pane of a tmux session that has its name but is not its own.
	NameClash *tmux.Pane
	// Host is nil unless a host runs in HostPane.
	Host     *proc.Process
	HostPane tmux.Pane
	// Stacks are the interactive programs in its panes, and Live is the agent's
	// own among them.
	Stacks []Stack
	Live   *Stack
	// OutsideTmux is its host or program, alive but in no pane of this tmux server.
	OutsideTmux *Outside
	// Lost is as in the Snapshot.
	Lost *LostServer
	// ObserveErr says why it could not be observed. Nothing else is then known.
	ObserveErr error

	// Verdict's blockers are complete only after a look WithScreens.
	policy.Verdict
	// Since is when the state began, as far as is known.
	Since        time.Time
	LastActivity time.Time

	view state.View
	// programIsGuess is true if nothing that is stored says which program it runs.
	programIsGuess bool
}

// Outside is a process of an agent's that is in none of tmux's panes.
type Outside struct {
	proc.Process
	// PaneClosed is true if it is on its way out, and false if it runs on another
	// tmux server.
	PaneClosed bool
}

// Hosted reports whether the agent runs under a host.
func (a *Agent) Hosted() bool { return a.Host != nil }

// Running reports whether there is a program, or a host that is to start one.
func (a *Agent) Running() bool { return a.Live != nil || a.Host != nil }

// Holding reports whether its host only keeps the pane open for a successor.
func (a *Agent) Holding() bool {
	return a.Host != nil && a.Live == nil && a.Run.Host == a.Host.ID && a.Run.Phase == state.Stopped
}

// Asleep reports whether its host waits to be woken.
func (a *Agent) Asleep() bool {
	return a.Host != nil && a.Live == nil && a.Run.Host == a.Host.ID && a.Run.Phase == state.Asleep
}

// HostProtocol returns that of its host's socket, or 0 if it has no host or no socket.
func (a *Agent) HostProtocol() int {
	if a.Host == nil || a.Run.Host != a.Host.ID {
		return 0
	}
	return a.Run.Protocol
}

// HostStarting reports whether its host has yet to see the program come up.
func (a *Agent) HostStarting() bool {
	return a.Host != nil && (a.Run.Host != a.Host.ID || a.Run.Phase == state.Starting || a.isUnchecked())
}

// Wanted reports whether the agent should be running: it was started, and has
// not been stopped, drained or left with /exit since.
func (a *Agent) Wanted() bool {
	return a.Record.Running && a.Record.Drain == nil && a.Run.Phase != state.Exited
}

// Session returns the session on screen, or "" if none is known to be.
func (a *Agent) Session() string {
	if a.Live == nil {
		return ""
	}
	return a.Live.Shown.Session
}

// SessionInPane is Session, but for an agent that is asleep it is the one that it will wake on.
func (a *Agent) SessionInPane() string {
	if a.Asleep() {
		return a.Pin
	}
	return a.Session()
}

// Owns reports whether a session is the agent's pin or is on its screen.
func (a *Agent) Owns(session string) bool {
	return session != "" && (session == a.Pin || session == a.Session())
}

// Pane returns the pane in which to see the agent.
func (a *Agent) Pane() (tmux.Pane, bool) {
	if a.Live != nil {
		return a.Live.Pane, true
	}
	return a.HostPane, a.Host != nil
}

// Request returns what the agent asks, after a look WithScreens or WithRequests.
func (a *Agent) Request() (program.Request, bool) {
	if a.Live == nil || a.State != api.Waiting {
		return program.Request{}, false
	}
	return a.Live.Request()
}

// Duplicates returns the agent's other programs: those on its own session, and
// those that it has left suspended or in the background.
func (a *Agent) Duplicates() []*Stack {
	var found []*Stack
	for i := range a.Stacks {
		s := &a.Stacks[i]
		sameSession := s.Shown.Session != "" && s.Shown.Session == a.Session()
		if a.Live != nil && s != a.Live && (sameSession || !s.OnTerminal && !s.Bystander) {
			found = append(found, s)
		}
	}
	return found
}

// OwnStacks returns the stacks that ending the agent ends, the live one last.
func (a *Agent) OwnStacks() []*Stack {
	if a.Live == nil {
		return nil
	}
	return append(a.Duplicates(), a.Live)
}

// OwnProcesses returns every member of those.
func (a *Agent) OwnProcesses() (ids []proc.ID) {
	for _, s := range a.OwnStacks() {
		ids = append(ids, s.IDs()...)
	}
	return ids
}

// Dormant says why the agent's schedules do not run, or returns "".
func (a *Agent) Dormant() string {
	if a.Live == nil || !a.Live.Screen.Scheduled || a.Live.Prompted {
		return ""
	}
	return "after a start, " + a.Home.Name() + " runs a session's schedules only once it has had a prompt"
}

// Describe gives the state with its reason.
func (a *Agent) Describe() string { return a.State.With(a.Reason) }

// Judge sets the verdict on the agent and on each of its stacks.
func (a *Agent) Judge(now time.Time) {
	if a.Live == nil || a.ObserveErr != nil {
		a.judgeAbsence(now)
		return
	}
	a.Live.Pin, a.Live.HostStarting = a.pinFacts(), a.HostStarting()
	a.Live.HostBehind = a.HostStarting() && a.Run.Host == a.Host.ID
	for i := range a.Stacks {
		a.Stacks[i].Judge(now)
	}
	a.Verdict = a.Live.Verdict
	for _, second := range a.Duplicates() {
		a.Verdict = a.WithSecond(second.Verdict, second.Inner().PID)
	}
	a.Since, a.LastActivity = a.Live.Activity.Since, a.Live.Activity.Active
	if a.LastActivity.IsZero() {
		// The cursor may be an older host's.
		a.LastActivity = a.Live.Activity.Last
	}
	if a.Since.IsZero() {
		a.Since = a.Live.Inner().Started
	}
}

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
		absence.Unseen = "what its host started is not recognised as " + a.Home.Name()
	case a.Hosted():
	case outside != nil && outside.PaneClosed:
		absence.Unseen = fmt.Sprintf("its pane is gone, and pid %d is still shutting down", outside.PID)
	case outside != nil:
		absence.Unseen = fmt.Sprintf("pid %d runs on another tmux server; see `ca doctor`, and check tmux_socket", outside.PID)
	case absence.Drained:
		a.Since = a.Record.Drain.At
	}
	a.Verdict = policy.JudgeAbsence(absence)
}

// CheckName fails if another tmux session has the name that a start would need.
func (a *Agent) CheckName() error {
	n := a.NameClash
	if n == nil || len(a.Panes) > 0 || a.TmuxSession != "" || files.Same(n.Path, a.Workspace) {
		return nil
	}
	return fmt.Errorf("a tmux session named %s was started in %s, not in the agent's workspace %s", a.Name, n.Path, a.Workspace)
}

// CheckHere fails for an agent that is on another machine, or on its way to or from one.
func (a *Agent) CheckHere() error {
	switch away := a.Record.Away; {
	case a.Record.Incoming:
		return fmt.Errorf("%s has not finished arriving; run its move or its import again", a.Name)
	case away == nil:
		return nil
	case away.Arrived && away.IsKnown:
		return fmt.Errorf("%s has moved to %s, and only its copy is here; use %[1]s@%[2]s, or move it back --to this machine", a.Name, away.To)
	case away.Arrived:
		return fmt.Errorf("%s has moved to %s, and only its copy is here; use it there, or move it back", a.Name, away.To)
	}
	return fmt.Errorf("%s is moving to %s; run that move again to finish it, or give it up by moving it --to the machine that it is leaving", a.Name, a.Record.Away.To)
}

// InTransit reports whether a move or an import of the agent is unfinished.
func (a *Agent) InTransit() bool {
	return a.Record.Away != nil && !a.Record.Away.Arrived || a.Record.Incoming
}
