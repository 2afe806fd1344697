package fleet

import (
	"cmp"

	"ca/internal/program"
	"ca/supervisor/internal/policy"
)

// Conversation returns the session that the agent shows, or else its pin.
func (a *Agent) Conversation() string { return cmp.Or(a.Session(), a.Pin) }

// LastTurn reads the end of the agent's conversation. A turn that is under way, or
// may be, has no outcome. whole is as for program.Sessions.
func (a *Agent) LastTurn(whole bool) program.Turn {
	if a.Conversation() == "" {
		return program.Turn{}
	}
	turn := a.Home.Sessions().LastTurn(a.Conversation(), whole)
	unseen := a.ObserveErr != nil || a.OutsideTmux != nil
	beganSinceLook := a.Live != nil && turn.Time.After(a.Live.Activity.Last) && turn.Time.After(a.Live.Inner().Started)
	if unseen || beganSinceLook || a.HasTurn() {
		return program.Turn{Reply: turn.Reply}
	}
	return turn
}

// Unread reports whether the user has yet to see a turn's ending. If tmux says that
// they have, that is written down, since tmux forgets.
func (f *Fleet) Unread(a *Agent, turn program.Turn) bool {
	if turn.Outcome == "" || f.State.Seen(a.Name).Result == turn.ID {
		return false
	}
	pane, running := a.Pane()
	if !running || !policy.SawInPane(turn.Time, pane.Visited, !pane.Input.IsZero()) {
		return true
	}
	f.Debug.Error(a.Name, "marking its result as read", f.MarkRead(a.Name, turn.ID))
	return false
}

// MarkRead notes that the user has seen the turn's ending with that id, if any.
func (f *Fleet) MarkRead(name, result string) error {
	seen := f.State.Seen(name)
	if result == "" || seen.Result == result {
		return nil
	}
	seen.Result = result
	return f.State.SaveSeen(name, seen)
}
