package fleet

import (
	"slices"
	"time"

	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/state"
	"ca/tmux"
)

// Agent is everything observed about one agent.
type Agent struct {
	Name, Workspace string
	Record          state.Record
	Run             state.Run
	Pin             string
	RecordErr       error
	PinErr          error

	// Panes are those of its tmux session, and any that its Copilot was moved to.
	Panes []tmux.Pane
	// Namesake is a pane of a tmux session that has its name but is not its own.
	Namesake *tmux.Pane
	// Host is nil unless a host runs in HostPane.
	Host     *proc.Process
	HostPane tmux.Pane
	// Stacks are the interactive Copilots in its panes, and Live is the agent's
	// own among them.
	Stacks []Stack
	Live   *Stack
	// Stray is its host or Copilot, alive but in no pane of this tmux server.
	Stray *proc.Process
	// Blind says why it could not be observed. Nothing else is then known.
	Blind error

	State State
	// Reason adds to State, as "approval" does to waiting.
	Reason string
	// Since is when the state began, as far as is known.
	Since        time.Time
	LastActivity time.Time
}

// Hosted reports whether the agent runs under a host.
func (a *Agent) Hosted() bool { return a.Host != nil }

// Running reports whether there is a Copilot, or a host about to start one.
func (a *Agent) Running() bool { return a.Live != nil || a.Host != nil }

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

// Pane returns the pane in which to see the agent.
func (a *Agent) Pane() (tmux.Pane, bool) {
	if a.Live != nil {
		return a.Live.Pane, true
	}
	return a.HostPane, a.Host != nil
}

// Duplicates returns the agent's other Copilots: those that are suspended, in
// the background, or on its own session. Another that is on screen with another
// session is the user's.
func (a *Agent) Duplicates() []*Stack {
	var found []*Stack
	for i := range a.Stacks {
		if s := &a.Stacks[i]; a.Live != nil && s != a.Live && (!s.OnTerminal || s.Shown.Session != "" && s.Shown.Session == a.Session()) {
			found = append(found, s)
		}
	}
	return found
}

// Copilots returns every member of the live stack and of its duplicates.
func (a *Agent) Copilots() (ids []proc.ID) {
	for _, s := range append(a.Duplicates(), a.Live) {
		if s != nil {
			ids = append(ids, s.IDs()...)
		}
	}
	return ids
}

// Describe gives the state with its reason.
func (a *Agent) Describe() string {
	if a.Reason == "" {
		return string(a.State)
	}
	return string(a.State) + " (" + a.Reason + ")"
}

// Role is what one Copilot process is in its stack.
type Role string

// The roles.
const (
	// Wrapper only runs its child: npm's script, or the loader of 1.0.63.
	Wrapper Role = "wrapper"
	// Superseded waits above the child of a /restart.
	Superseded Role = "superseded"
	Live       Role = "live"
)

// Copilot is one Copilot process.
type Copilot struct {
	proc.Process
	copilot.Command
	Role Role
	// Log is its process log, or "" if it has none.
	Log        string
	Foreground copilot.Foreground
}

// Stack is a Copilot with the wrappers and superseded Copilots above it.
type Stack struct {
	// Members are outermost first. Only the last one is Live.
	Members []Copilot
	// Nested is true if another Copilot's tool or MCP server started it.
	Nested bool
	// Pane is empty for a stack that is in no agent's pane.
	Pane tmux.Pane
	// OnTerminal is false if it is suspended, in the background or detached.
	OnTerminal bool
	Shown      Shown

	Activity    copilot.Activity
	ActivityErr error
	// Shells are the commands that its tools are still running.
	Shells []proc.Process
	// Screen is nil if the pane was not captured.
	Screen *copilot.Screen
	// Others are its other open sessions. Only a careful look fills them in.
	Others []Other
}

// Other is a session that is open in a Copilot but not on its screen.
type Other struct {
	Session string `json:"session"`
	// Busy is "" if it is idle.
	Busy string `json:"busy"`
}

// Inner returns the innermost Copilot, which does the work.
func (s *Stack) Inner() *Copilot { return &s.Members[len(s.Members)-1] }

// Above returns the processes above the innermost, outermost first.
func (s *Stack) Above() []proc.ID {
	var ids []proc.ID
	for _, m := range s.Members[:len(s.Members)-1] {
		ids = append(ids, m.ID)
	}
	return ids
}

// IDs returns every member, outermost first.
func (s *Stack) IDs() []proc.ID { return append(s.Above(), s.Inner().ID) }

// Servers returns what the members started in their own process group, such as
// MCP servers: the innermost Copilot's, and those of the members above it.
func (s *Stack) Servers(table *proc.Table) (own, above []proc.ID) {
	members, below := s.IDs(), proc.IDs(table.Descendants(s.Inner().PID))
	for _, p := range table.Descendants(s.Members[0].PID) {
		switch {
		case p.Group != s.Inner().Group || slices.Contains(members, p.ID):
		case slices.Contains(below, p.ID):
			own = append(own, p.ID)
		default:
			above = append(above, p.ID)
		}
	}
	return own, above
}

// Superseded returns the members that have that role.
func (s *Stack) Superseded() []Copilot {
	var found []Copilot
	for _, m := range s.Members {
		if m.Role == Superseded {
			found = append(found, m)
		}
	}
	return found
}

// Snapshot is the fleet at one moment.
type Snapshot struct {
	Agents []Agent
	Table  *proc.Table
	Panes  []tmux.Pane
	// TmuxErr is why tmux gave no answer. Every agent is then Blind.
	TmuxErr error
	// ListErr is why some agents may be missing.
	ListErr error
	// Outside and Leftovers are filled in for Scope.Everyone.
	Outside   []Outsider
	Leftovers []Leftover
}

// Memory returns the resident bytes of every agent's Copilots, by pid.
func (s *Snapshot) Memory() Memory {
	var all []proc.Process
	for i := range s.Agents {
		for _, stack := range s.Agents[i].Stacks {
			for _, m := range stack.Members {
				all = append(all, m.Process)
			}
		}
	}
	return proc.Memory(all)
}

// Memory is resident bytes by pid.
type Memory map[int]uint64

// Of sums a stack, which may be nil.
func (m Memory) Of(s *Stack) (total uint64) {
	if s != nil {
		for _, member := range s.Members {
			total += m[member.PID]
		}
	}
	return total
}
