package api

import (
	"strings"
	"time"

	"ca/internal/recipe"
)

// State is what an agent is doing. There are eight for good: detail goes in a
// reason.
type State string

// The states.
const (
	Starting State = "starting"
	Idle     State = "idle"
	Working  State = "working"
	Waiting  State = "waiting"
	Stopped  State = "stopped"
	Drained  State = "drained"
	Crashed  State = "crashed"
	Unknown  State = "unknown"
)

// NeedsResume is the reason of an agent that is stopped although nobody stopped
// it, as after a reboot.
const NeedsResume = "needs resume"

// These begin the reason of an agent that is stopped since it is on another machine, or on its way.
const (
	MovedTo  = "moved to "
	MovingTo = "moving to "
)

// NoAnswer is the reason of an agent that is unknown since its machine cannot be asked.
const NoAnswer = "no answer"

// Asleep is the reason of an agent that is idle with no program, which its host
// starts again when it is needed.
const Asleep = "asleep"

// With gives the state with its reason, if there is one.
func (s State) With(reason string) string {
	if reason == "" {
		return string(s)
	}
	return string(s) + " (" + reason + ")"
}

// Agent is one line of `ca ls`.
type Agent struct {
	Name    string `json:"name"`
	Machine string `json:"machine"`
	State   State  `json:"state"`
	// Program is the one that it runs, or would run.
	Program string `json:"program"`
	// Session and PID are the live program's. An agent that is asleep has only the first.
	Session      OrNull     `json:"session"`
	Pin          OrNull     `json:"pin"`
	PID          *int       `json:"pid"`
	Workspace    string     `json:"workspace"`
	Hosted       bool       `json:"hosted"`
	RSS          uint64     `json:"rss_bytes"`
	LastActivity *time.Time `json:"last_activity"`
	// HostRSS is its host's memory, which RSS leaves out.
	HostRSS uint64 `json:"host_rss_bytes"`
	// Version is the live program's own word on that.
	Version OrNull `json:"version"`
	// Permission is "all" if it runs everything unasked, and otherwise the program's own word for its
	// mode. It and Model are as last seen on screen.
	Permission OrNull `json:"permission"`
	Model      OrNull `json:"model"`
	// Cwd is the folder that it works in, or would come back in.
	Cwd string `json:"cwd"`
	// Reason adds to State, as "approval" does to waiting.
	Reason string `json:"reason"`
	// Since is when the state began, as far as is known.
	Since time.Time `json:"since,omitzero"`
	// Pane is the tmux pane to see it in, while it runs.
	Pane OrNull `json:"pane"`
	// BadPin is true if its pin cannot be read.
	BadPin bool `json:"bad_pin,omitempty"`
	// Title is the program's name for the session, and Branch is git's in Cwd.
	Title  string `json:"title"`
	Branch OrNull `json:"branch"`
	// Outcome is the last turn's, unless another is under way. Result tells that
	// ending from others, and Unread is true until the user has seen it.
	Outcome TurnOutcome `json:"outcome"`
	Result  OrNull      `json:"result_id"`
	Unread  bool        `json:"unread"`
	// LastReply is the start of the latest reply, and LastError that of the error
	// that ended the last turn.
	LastReply OrNull `json:"last_reply"`
	LastError OrNull `json:"last_error"`
	// Request is what it is asking, if it waits.
	Request *Request `json:"request"`
	// Holds are what keeps it from starting.
	Holds []Hold `json:"holds"`
}

// Address is its name, with its machine unless that is this one.
func (a Agent) Address() string { return Address(a.Name, a.Machine) }

// Active returns the time of its last activity, or the zero time.
func (a Agent) Active() time.Time {
	if a.LastActivity == nil {
		return time.Time{}
	}
	return *a.LastActivity
}

// Memory is that of its program and its host.
func (a Agent) Memory() uint64 { return a.RSS + a.HostRSS }

// HasLeft reports whether this is only the copy of an agent that has gone to another machine.
func (a Agent) HasLeft() bool {
	return a.State == Stopped && (strings.HasPrefix(a.Reason, MovedTo) || strings.HasPrefix(a.Reason, MovingTo))
}

// AllowsAll reports whether it runs everything unasked.
func (a Agent) AllowsAll() bool { return a.Permission == recipe.All }

// IsAsleep reports whether the agent sleeps.
func (a Agent) IsAsleep() bool { return a.State == Idle && a.Reason == Asleep }

// ListOptions says what to list.
type ListOptions struct {
	// Agents are those to list, and none means all.
	Agents []string
	// Memory, Titles and Work cost extra. Titles come with branches. Work is each
	// agent's outcome, last reply and request.
	Memory, Titles, Work bool
}

// Listing is every agent.
type Listing struct {
	Agents []Agent `json:"agents"`
	// Incomplete, unless empty, is why some agents may be missing.
	Incomplete string `json:"incomplete,omitempty"`
}

// Status is one agent, with the evidence.
type Status struct {
	Agent
	// Evidence is why Session is taken to be the one on screen.
	Evidence string `json:"evidence"`
	// Blockers are what a stop would cost, and Busy is the same in words.
	Busy      string    `json:"busy"`
	Blockers  Blockers  `json:"blockers"`
	Flags     []string  `json:"flags"`
	Processes []Process `json:"processes"`
	Trees     []Tree    `json:"trees"`
	Others    []Other   `json:"other_sessions"`
	Errors    []string  `json:"errors"`
	// Scheduled describes a restart or a renewal that it has asked for itself.
	Scheduled OrNull `json:"scheduled"`
	// KeptAwake is what keeps it from sleeping, besides Blockers. SleepAfter is its
	// setting, as a length of time.
	KeptAwake  Blockers `json:"kept_awake"`
	SleepAfter OrNull   `json:"sleep_after"`
	// Recipe is that of its latest start, with the settings that it has now.
	Recipe []RecipePart `json:"recipe"`
}

// RecipePart is a setting, a flag or the executable, with where it came from.
type RecipePart struct {
	Name   string        `json:"name"`
	Value  string        `json:"value"`
	Source recipe.Source `json:"source"`
	// From is the file, the folder or the $variable.
	From OrNull `json:"from"`
	// Note says why a flag is not in force, or for how long it is.
	Note string `json:"note"`
}

// Origin gives its source in words.
func (p RecipePart) Origin() string {
	return recipe.Origin{Source: p.Source, From: string(p.From)}.String()
}

// Role is what a process is to an agent.
type Role string

// The roles. A Process has only the first three.
const (
	// Wrapper only runs its child, as npm's script does.
	Wrapper Role = "wrapper"
	// Superseded waits above the child that it restarted into.
	Superseded Role = "superseded"
	Live       Role = "live"
	Host       Role = "host"
	Suspended  Role = "suspended"
	Background Role = "background"
	// Second is on a terminal, beside the agent's own.
	Second Role = "second"
)

// Process is one of the program's processes.
type Process struct {
	PID  int      `json:"pid"`
	Role Role     `json:"role"`
	RSS  uint64   `json:"rss_bytes"`
	CPU  float64  `json:"cpu_seconds"`
	Argv []string `json:"argv"`
}

// Tree is the processes in one of an agent's panes.
type Tree struct {
	Pane string `json:"pane"`
	Root Node   `json:"root"`
}

// Node is one process in a Tree. All but its pid and name may be empty.
type Node struct {
	PID      int       `json:"pid"`
	Name     string    `json:"name"`
	Role     Role      `json:"role,omitempty"`
	RSS      uint64    `json:"rss_bytes,omitempty"`
	Session  string    `json:"session,omitempty"`
	Active   time.Time `json:"last_activity,omitzero"`
	Children []Node    `json:"children,omitempty"`
}

// Other is a session that is open in a program but not on its screen.
type Other struct {
	Session string `json:"session"`
	// Busy is "" if closing it would cost nothing.
	Busy string `json:"busy"`
}
