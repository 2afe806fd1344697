// Package tmux is the only code that runs tmux. It addresses panes and
// sessions by id, since tmux matches names by prefix.
package tmux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// Server is one tmux server, which need not be running.
type Server struct {
	// Bin is the tmux executable, and Socket is the server's socket.
	Bin, Socket string
	// Env is the environment of each call, and of a server that one starts.
	Env []string
}

// patience is how long tmux gets to answer.
const patience = 8 * time.Second

// The failures that callers act on. tmux tells them apart only in words.
var (
	errNoServer   = errors.New("no tmux server is running")
	errNoSessions = errors.New("the tmux server has no sessions")
	errGoingDown  = errors.New("the tmux server exited")
)

// ErrSessionExists is from NewSession. A server's config can make the session in
// the very call that starts it.
var ErrSessionExists = errors.New("a tmux session of that name exists")

// command returns a tmux call that runs the commands in order.
func (s Server) command(ctx context.Context, commands ...[]string) *exec.Cmd {
	// Without -u, and with cron's locale, tmux prints non-ASCII as "_".
	args := []string{"-u", "-S", s.Socket}
	for i, command := range commands {
		if i > 0 {
			args = append(args, ";")
		}
		for _, arg := range command {
			// tmux takes a trailing semicolon as the end of the command.
			if rest, ok := strings.CutSuffix(arg, ";"); ok {
				arg = rest + `\;`
			}
			args = append(args, arg)
		}
	}
	cmd := exec.CommandContext(ctx, s.Bin, args...)
	// A server keeps its first client's folder, which must not be a workspace.
	cmd.Env, cmd.Dir = s.Env, "/"
	return cmd
}

func (s Server) run(ctx context.Context, stdin io.Reader, commands ...[]string) (string, error) {
	if s.Bin == "" {
		return "", errors.New("tmux is not on PATH; install it (`brew install tmux` or `apt install tmux`)")
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := s.command(limited, commands...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	// A stalled server holds on to the pipes that its client passed to it.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	said := strings.TrimSpace(stderr.String())
	switch name := commands[0][0]; {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fmt.Errorf("tmux %s did not answer in %s; check the server at %s", name, patience, s.Socket)
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case strings.HasPrefix(said, "no server running"),
		strings.HasPrefix(said, "error connecting") && strings.HasSuffix(said, "(No such file or directory)"):
		return "", errNoServer
	case strings.HasSuffix(said, "no current target"):
		return "", fmt.Errorf("tmux %s failed on %s: %w", name, s.Socket, errNoSessions)
	case strings.Contains(said, "duplicate session"):
		return "", fmt.Errorf("tmux %s failed on %s: %w", name, s.Socket, ErrSessionExists)
	case strings.Contains(said, "server exited"):
		return "", fmt.Errorf("tmux %s failed on %s: %w", name, s.Socket, errGoingDown)
	default:
		return stdout.String(), fmt.Errorf("tmux %s failed on %s (%w): %s", name, s.Socket, err, said)
	}
}

// runSettled tries again while the server is going down, as it does when its
// last session ends: it then hangs up on clients without doing what they ask.
func (s Server) runSettled(ctx context.Context, commands ...[]string) (string, error) {
	for attempt := 0; ; attempt++ {
		out, err := s.run(ctx, nil, commands...)
		if attempt == 10 || !errors.Is(err, errGoingDown) {
			return out, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (s Server) do(ctx context.Context, commands ...[]string) error {
	_, err := s.run(ctx, nil, commands...)
	return err
}

// Version returns what `tmux -V` says, such as "3.3a". It is the installed
// tmux's, and a running server may have another.
func (s Server) Version(ctx context.Context) (string, error) {
	out, err := s.run(ctx, nil, []string{"-V"})
	return strings.TrimPrefix(strings.TrimSpace(out), "tmux "), err
}

// Oldest is the first version that has all that this package uses.
const Oldest = "3.1"

// TooOld reports whether a version lacks what this package uses. One that is
// not a number, such as a build of tmux's main branch, passes.
func TooOld(version string) bool { return before(version, Oldest) }

// CannotAttach reports whether a client is known to fail, with "not a terminal",
// to attach to a server. All of its other commands work.
func CannotAttach(client, server string) bool {
	return before(server, "3.6") && !before(client, "3.6")
}

func before(version, limit string) bool {
	var major, minor, limitMajor, limitMinor int
	_, _ = fmt.Sscanf(limit, "%d.%d", &limitMajor, &limitMinor)
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major < limitMajor || major == limitMajor && minor < limitMinor)
}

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
