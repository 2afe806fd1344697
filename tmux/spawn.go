package tmux

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Spawn is a program to run in a pane. No shell is involved, so no rc file
// can eat it.
type Spawn struct {
	// Name is for the new tmux session or window.
	Name, Dir string
	// Argv needs two or more words: tmux gives a single one to a shell.
	Argv []string
}

// A detached session has no terminal to take its size from.
const columns, rows = "120", "40"

var spawnFormat = []string{"-P", "-F", "#{pane_id} #{pane_pid}"}

// literal protects text that tmux would expand as a format.
func literal(text string) string {
	var b strings.Builder
	for i, r := range text {
		// A run of # before [ is left alone by tmux, as a style.
		if r == '#' && !strings.HasPrefix(strings.TrimLeft(text[i:], "#"), "[") {
			b.WriteByte('#')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func (p Spawn) command(words ...string) []string {
	return append(append(words, "-c", literal(p.Dir), "--"), p.Argv...)
}

// NewSession runs p in a new detached session, and starts the server if need
// be. Only the ID and PID of the pane returned are set.
func (s Server) NewSession(ctx context.Context, p Spawn) (Pane, error) {
	// tmux makes its socket's folder only when it chooses the path itself.
	if err := os.MkdirAll(filepath.Dir(s.Socket), 0o700); err != nil {
		return Pane{}, fmt.Errorf("cannot make the folder for tmux's socket: %w", err)
	}
	return s.spawn(ctx, p.command(append([]string{"new-session", "-d", "-s", p.Name, "-n", p.Name, "-x", columns, "-y", rows}, spawnFormat...)...))
}

// NewWindow runs p in a new window, without leaving the current one.
func (s Server) NewWindow(ctx context.Context, sessionID string, p Spawn) (Pane, error) {
	return s.spawn(ctx, p.command(append([]string{"new-window", "-d", "-t", sessionID + ":", "-n", p.Name}, spawnFormat...)...))
}

// Respawn runs p in an existing pane, in place of what runs there.
func (s Server) Respawn(ctx context.Context, pane string, p Spawn) (Pane, error) {
	return s.spawn(ctx, p.command("respawn-pane", "-k", "-t", pane), []string{"display-message", "-p", "-t", pane, spawnFormat[2]})
}

func (s Server) spawn(ctx context.Context, commands ...[]string) (Pane, error) {
	out, err := s.runSettled(ctx, commands...)
	if err != nil {
		return Pane{}, err
	}
	// The user's tmux.conf may print things of its own first.
	if words := strings.Fields(out); len(words) >= 2 {
		if pid, err := strconv.Atoi(words[len(words)-1]); err == nil {
			return Pane{ID: words[len(words)-2], PID: pid}, nil
		}
	}
	return Pane{}, fmt.Errorf("tmux %s made no pane on %s; check that the socket's folder is writable", commands[0][0], s.Socket)
}
