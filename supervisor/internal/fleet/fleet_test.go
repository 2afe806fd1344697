package fleet

import (
	"testing"
	"time"

	"ca/internal/recipe"
	"ca/internal/state"
	"ca/tmux"
)

func TestRelocated(t *testing.T) {
	a := Agent{Workspace: "/new/ws", Record: state.Record{
		Workspace: "/new/ws", Real: "/real/ws", Former: []string{"/old/ws"},
		Moves: []recipe.Move{{From: "/older/ws.worktrees/x", To: "/old/ws.worktrees/x"}, {From: "/old/ws.worktrees/x", To: "/new/ws.worktrees/x"}},
	}}
	for recorded, want := range map[string]string{
		"":                      "/new/ws",
		"/real/ws":              "/new/ws",
		"/old/ws/sub":           "/new/ws/sub",
		"/older/ws.worktrees/x": "/new/ws.worktrees/x",
		"/old/ws-2":             "/old/ws-2",
		"/elsewhere":            "/elsewhere",
	} {
		if got := a.Relocated(recorded); got != want {
			t.Errorf("%q: got %s, want %s", recorded, got, want)
		}
	}
}

func TestTypingIsSeenThroughAnyTmuxSession(t *testing.T) {
	earlier, later := time.Unix(100, 0), time.Unix(200, 0)
	panes := withAllViewers([]tmux.Pane{
		{ID: "%1", Session: "alpha"},
		{ID: "%1", Session: "phone", Visible: true, Input: earlier},
		{ID: "%1", Session: "on another window", Input: later},
		{ID: "%2", Session: "on another window", Visible: true, Input: later},
	})
	if own := panes[0]; !own.Visible || !own.Input.Equal(earlier) {
		t.Errorf("got %+v", own)
	}
}
