package tmux

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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

// A window that is smaller than this, and that nobody is looking at, is enlarged.
const leastColumns, leastRows = 80, 24

const (
	spawnMark   = "|c^~n|"
	spawnFormat = spawnMark + "#{pane_id} #{pane_pid} #{window_width} #{window_height} #{session_attached} #{?exit-unattached,1,0}"
)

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
// be. Only the ID, PID and ServerQuits of the pane returned are set.
func (s Server) NewSession(ctx context.Context, p Spawn) (Pane, error) {
	// tmux makes its socket's folder only when it chooses the path itself.
	if err := os.MkdirAll(filepath.Dir(s.Socket), 0o700); err != nil {
		return Pane{}, fmt.Errorf("cannot make the folder for tmux's socket: %w", err)
	}
	option := func(name, value string) []string {
		return []string{"set-option", "-t", "=" + p.Name + ":", name, value}
	}
	create := p.command("new-session", "-d", "-s", p.Name, "-n", p.Name, "-x", columns, "-y", rows, "-P", "-F", spawnFormat)
	// With destroy-unattached on, the session would end as soon as this call does.
	return s.spawn(ctx, create, option("destroy-unattached", "off"), option(pathOption, p.Dir))
}

// NewWindow runs p in a new window, without leaving the current one.
func (s Server) NewWindow(ctx context.Context, sessionID string, p Spawn) (Pane, error) {
	return s.spawn(ctx, p.command("new-window", "-d", "-t", sessionID+":", "-n", p.Name, "-P", "-F", spawnFormat))
}

// Respawn runs p in an existing pane, in place of what runs there.
func (s Server) Respawn(ctx context.Context, pane string, p Spawn) (Pane, error) {
	return s.spawn(ctx, p.command("respawn-pane", "-k", "-t", pane), []string{"display-message", "-p", "-t", pane, spawnFormat})
}

func (s Server) spawn(ctx context.Context, commands ...[]string) (Pane, error) {
	out, err := s.runSettled(ctx, commands...)
	if err != nil {
		return Pane{}, err
	}
	// The user's tmux.conf may print things of its own first.
	_, answer, _ := strings.Cut(out, spawnMark)
	var pane Pane
	var width, height, viewers int
	if _, err := fmt.Sscan(answer, &pane.ID, &pane.PID, &width, &height, &viewers, &pane.ServerQuits); err != nil {
		return Pane{}, fmt.Errorf("tmux %s made no pane on %s; check that the socket's folder is writable", commands[0][0], s.Socket)
	}
	// tmux sizes a new window by a client of any session, whatever it was asked
	// for. Resizing also fixes the size for good, which the second command undoes.
	// If it fails the pane has gone, and the caller finds that out.
	// A pane that is reused is in the user's window, whose size is theirs.
	isNew := commands[0][0] != "respawn-pane"
	if isNew && viewers == 0 && (width < leastColumns || height < leastRows) {
		resize := []string{"resize-window", "-t", pane.ID, "-x", columns, "-y", rows}
		_ = s.do(ctx, resize, []string{"set-option", "-wu", "-t", pane.ID, "window-size"})
	}
	return pane, nil
}
