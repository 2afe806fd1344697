package fleet

import (
	"fmt"
	"slices"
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
	Stacks []*Stack
	Live   *Stack
	// Stranger is the oldest process that its host has started, if none is recognised as its program.
	Stranger *proc.Process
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
	for _, s := range a.Stacks {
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
	return "after a start, " + a.Home.Name + " runs a session's schedules only once it has had a prompt"
}

// Describe gives the state with its reason.
func (a *Agent) Describe() string { return a.State.With(a.Reason) }

// CheckName fails if another tmux session has the name that a start would need.
func (a *Agent) CheckName() error {
	n := a.NameClash
	if n == nil || len(a.Panes) > 0 || a.TmuxSession != "" || files.Same(n.Path, a.Workspace) {
		return nil
	}
	return fmt.Errorf("a tmux session named %s was started in %s, not in the agent's workspace %s", a.Name, n.Path, a.Workspace)
}

// OtherSessions returns those that the agent has open off screen.
func (a *Agent) OtherSessions() []api.Other {
	all := []api.Other{}
	if a.Live == nil {
		return all
	}
	blockers := a.Live.Verdict.Against(policy.Stop)
	for _, open := range a.Live.Others {
		other := api.Other{Session: open.Session}
		if i := slices.IndexFunc(blockers, func(b api.Blocker) bool { return b.Session == open.Session }); i >= 0 {
			other.Busy = blockers[i].Word()
		}
		all = append(all, other)
	}
	return all
}

// HasMoved reports whether the agent is on another machine by now, and this is only its copy.
func (a *Agent) HasMoved() bool { return a.Record.Away != nil && a.Record.Away.Arrived && !a.Running() }

// JustArrived reports whether a migration or an import has moved the agent within the last day.
func (a *Agent) JustArrived(now time.Time) bool {
	return a.Record.Arrival != nil && now.Sub(a.Record.Arrival.At).Abs() <= 24*time.Hour
}

// NeedsSetup reports whether on_create has yet to succeed in the agent's worktree. One that has been
// moved out of that, perhaps into the user's own checkout, needs none.
func (a *Agent) NeedsSetup() bool {
	tree := a.Record.Worktree
	if tree == nil || !tree.NeedsSetup {
		return false
	}
	_, isInside := files.Inside(tree.Path, a.Workspace)
	return isInside
}

// IsRetyped reports whether a shell pane shows a session that is not the agent's pin, and that only
// a command line has chosen. A restore plugin may have retyped that line.
func (a *Agent) IsRetyped() bool {
	return a.Live != nil && !a.Hosted() && a.Place().Decision == policy.NotPrompted
}

// IsUp reports whether the agent has a program that has finished starting.
func (a *Agent) IsUp() bool { return a.Live != nil && a.State != api.Starting }

// CheckPin fails if the pin cannot be read, and no screen tells the session in its place.
func (a *Agent) CheckPin() error {
	if a.Session() != "" {
		return nil
	}
	return api.WithCode(api.ExitUsage, a.PinErr)
}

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
