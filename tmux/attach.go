package tmux

import (
	"context"
	"os/exec"
)

func focus(p Pane) [][]string {
	return [][]string{{"select-window", "-t", p.SessionID + ":." + p.ID}, {"select-pane", "-t", p.ID}}
}

// Attach returns the command that shows a pane on this terminal. The caller
// connects it to the terminal and runs it.
func (s Server) Attach(p Pane) *exec.Cmd {
	cmd := s.command(context.Background(), append(focus(p), []string{"attach-session", "-t", p.SessionID})...)
	cmd.Dir = ""
	return cmd
}

// Switch shows a pane on the client that this process runs under. client is
// the TMUX and TMUX_PANE variables, by which tmux tells which client that is.
func (s Server) Switch(ctx context.Context, p Pane, client []string) error {
	s.Env = append(client[:len(client):len(client)], s.Env...)
	// The switch comes first, while the caller's pane is still the current one.
	return s.do(ctx, append([][]string{{"switch-client", "-t", p.SessionID}}, focus(p)...)...)
}
