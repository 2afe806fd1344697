package fleet

import (
	"fmt"
	"time"

	"ca/internal/render"
	"ca/internal/state"
)

// State is what an agent is doing.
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

// BackgroundShell is the reason for Working when no turn is under way.
const BackgroundShell = "background shell"

// decide sets the agent's state from what was observed.
func (a *Agent) decide() {
	a.Since = a.Run.At
	switch {
	case a.Blind != nil:
		a.State, a.Reason, a.Since = Unknown, a.Blind.Error(), time.Time{}
	case a.Live != nil:
		a.State, a.Reason = a.Live.state(a.hostStarting())
		a.LastActivity = a.Live.Activity.Last
		if a.Since = a.Live.Activity.Since; a.Since.IsZero() {
			a.Since = a.Live.Inner().Started
		}
	case a.Host != nil:
		a.State = Starting
	case a.Stray != nil && a.Stray.TTY == 0:
		a.State, a.Reason = Unknown, fmt.Sprintf("its pane is gone, and pid %d is still shutting down", a.Stray.PID)
	case a.Stray != nil:
		a.State, a.Reason = Unknown, fmt.Sprintf("pid %d runs outside this tmux server; check tmux_socket", a.Stray.PID)
	case a.Record.Drain != nil:
		a.State, a.Since = Drained, a.Record.Drain.At
	case a.Run.Phase == state.Failed || a.Run.Phase == state.Crashed:
		a.State = Crashed
	default:
		a.State = Stopped
	}
}

func (a *Agent) hostStarting() bool {
	return a.Host != nil && (a.Run.Host != a.Host.ID || a.Run.Phase == state.Starting)
}

// needsScreen reports whether the state cannot be told without a capture. A
// full-screen Copilot that shows its cursor is at its input box, so a quiet
// fleet needs none.
func (s *Stack) needsScreen(starting bool) bool {
	plain := s.Pane.FullScreen && s.Pane.Cursor && s.Shown.Settled() && s.Shown.Confirmed && !starting
	return s.Activity.Waiting() == "" && (!plain || s.Activity.Stalled() || s.ActivityErr != nil)
}

func (s *Stack) state(hostStarting bool) (State, string) {
	inner, seen := s.Inner(), s.Screen != nil
	prompt := seen && s.Screen.Prompt
	young := time.Since(inner.Started) < StartTime && s.Activity.Since.IsZero()
	switch {
	case inner.Stopped:
		return Unknown, "suspended"
	case !s.OnTerminal:
		return Unknown, "in the background, where no key reaches it"
	case s.Activity.Waiting() != "":
		return Waiting, s.Activity.Waiting()
	case seen && s.Screen.Dialog != "":
		return Waiting, s.Screen.Dialog
	case s.turnUnderWay():
		return Working, ""
	case len(s.Shells) > 0:
		return Working, BackgroundShell
	case prompt && s.Screen.Working:
		return Working, ""
	// The old frame stays on screen for a while after /restart.
	case s.Shown.Changing && (young || !prompt || time.Since(inner.Foreground.At) < StartTime), seen && !prompt && (young || hostStarting):
		return Starting, ""
	case prompt || s.Shown.Session != "" && s.ActivityErr == nil:
		return Idle, ""
	case s.ActivityErr != nil:
		return Unknown, "cannot read its events: " + s.ActivityErr.Error()
	}
	return Unknown, s.Shown.Evidence
}

func (s *Stack) turnUnderWay() bool {
	over := s.Activity.Stalled() && s.Screen != nil && s.Screen.Prompt && !s.Screen.Working
	return s.Activity.Working() && !over
}

// Busy says what ending the stack now would cost, and is "" if nothing. It
// needs a careful look. What cannot be seen counts as busy.
func (s *Stack) Busy() string {
	state, reason := s.state(false)
	if !s.OnTerminal {
		// It has no screen to read, and it will never answer a dialog.
		state, reason = Idle, ""
		if s.Activity.Working() || s.ActivityErr != nil {
			state = Working
		} else if len(s.Shells) > 0 {
			state, reason = Working, BackgroundShell
		}
	}
	switch {
	case state == Waiting:
		return "it is waiting at a dialog (" + reason + ")"
	case state == Working && reason == BackgroundShell:
		return fmt.Sprintf("a background shell is running (pid %d)", s.Shells[0].PID)
	case state == Working:
		return "a turn is under way"
	case state == Unknown:
		return "its state is unknown: " + reason
	}
	for _, other := range s.Others {
		if other.Busy != "" {
			return fmt.Sprintf("its other open session %s is %s", render.Short(other.Session), other.Busy)
		}
	}
	switch {
	case !s.OnTerminal || state == Starting:
		return ""
	case s.Screen == nil || !s.Screen.Prompt:
		return "its input box is not on screen, so a draft cannot be ruled out"
	case s.Screen.Draft:
		return "a draft is in the input box"
	case s.Screen.Stashed:
		return "a draft is stashed"
	}
	return ""
}

// Typing reports whether someone who can see the pane sent a key within the
// given time.
func (s *Stack) Typing(within time.Duration) bool {
	return s.Pane.Visible && time.Since(s.Pane.Input) < within
}
