package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Pane is one pane as one tmux session sees it. A pane in a linked window is
// listed once for each session.
type Pane struct {
	// ID is like %3, and SessionID like $1.
	ID, SessionID string
	// PID is the pane's own process.
	PID int
	// TTY is its terminal device.
	TTY string
	// Session is the tmux session's name, and Path the folder it started in.
	Session, Path string
	// Title is the one last set in the pane.
	Title string
	// Version and ServerPID are the server's.
	Version   string
	ServerPID int
	// Input is when a client attached to the session last sent a key. It is
	// zero if none is attached.
	Input time.Time
	// Visited is when a client last came to the session or sent it a key, even one
	// that has left since. It is zero if none ever has.
	Visited time.Time
	// Output is when anything in the pane's window last wrote, to the second.
	Output time.Time
	// Dead panes are kept by the remain-on-exit option.
	Dead bool
	// Visible is true in the session's current window.
	Visible bool
	// Namesake is true if its window is named as the tmux session is.
	Namesake bool
	// FullScreen and Cursor say that the program uses the alternate screen
	// and shows the cursor.
	FullScreen, Cursor bool
	// ServerQuits is true if the option exit-unattached is on. Only a spawn sets it.
	ServerQuits bool
}

// Viewed reports whether an attached client has the pane on screen.
func (p Pane) Viewed() bool { return p.Visible && !p.Input.IsZero() }

// Names and paths can hold any character, tabs and newlines included, and
// some versions of tmux escape control characters. So fields are set apart by
// printable marks that no name has. They are ASCII, since a 3.1 server misses a
// newer client's -u.
const (
	fieldMark = "|c^~f|"
	rowMark   = "|c^~r|\n"
)

// tmux 3.1 does not tell where a session started. So NewSession notes that in an
// option, and for any other session the pane's present folder has to do.
const (
	pathOption = "@ca_path"
	pathFormat = "#{?session_path,#{session_path},#{?" + pathOption + ",#{" + pathOption + "},#{pane_current_path}}}"
)

var paneFormat = strings.Join([]string{
	"#{pane_id}", "#{session_id}", "#{pane_pid}", "#{session_name}", pathFormat, "#{version}",
	"#{?session_last_attached,#{session_activity},0}",
	// This field is six switches, of a digit each.
	"#{pane_dead}#{window_active}#{alternate_on}#{cursor_flag}#{==:#{window_name},#{session_name}}#{?session_attached,1,0}",
	"#{window_activity}", "#{pid}", "#{pane_tty}",
	// Any program can set a title, marks and all, so it comes last.
	"#{pane_title}",
}, fieldMark) + strings.TrimSuffix(rowMark, "\n")

// Panes lists every pane. With no server running there are none; any other
// failure is an error, and says nothing about what is running.
func (s Server) Panes(ctx context.Context) ([]Pane, error) {
	out, err := s.runSettled(ctx, []string{"list-panes", "-a", "-F", paneFormat})
	if errors.Is(err, errNoServer) || errors.Is(err, errNoSessions) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parsePanes(out)
}

func parsePanes(out string) ([]Pane, error) {
	panes := make([]Pane, 0, strings.Count(out, rowMark))
	for out != "" {
		row, rest, whole := strings.Cut(out, rowMark)
		f := strings.SplitN(row, fieldMark, 12)
		if !whole || len(f) != 12 || len(f[7]) != 6 {
			return nil, fmt.Errorf("cannot understand tmux's answer %.80q; ca needs tmux %s or later", row, Oldest)
		}
		p := Pane{ID: f[0], SessionID: f[1], Session: f[3], Path: f[4], Version: f[5], TTY: f[10], Title: f[11]}
		p.PID, _ = strconv.Atoi(f[2])
		p.ServerPID, _ = strconv.Atoi(f[9])
		p.Visited, p.Output = parseTime(f[6]), parseTime(f[8])
		isOn := func(i int) bool { return f[7][i] == '1' }
		p.Dead, p.Visible, p.FullScreen, p.Cursor, p.Namesake = isOn(0), isOn(1), isOn(2), isOn(3), isOn(4)
		if attached := isOn(5); attached {
			p.Input = p.Visited
		}
		if p.Version == "3.4" {
			// That version alone escapes dollars in its output.
			p.SessionID, p.Path = strings.ReplaceAll(p.SessionID, `\$`, "$"), strings.ReplaceAll(p.Path, `\$`, "$")
		}
		panes, out = append(panes, p), rest
	}
	return panes, nil
}

func parseTime(text string) time.Time {
	if seconds, _ := strconv.ParseInt(text, 10, 64); seconds > 0 {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

// Visit is the latest time that a client came to a tmux session.
type Visit struct {
	// Attached is zero if none has.
	Attached time.Time
	// Typed is true if a client has sent a key since then.
	Typed bool
}

// LastVisit asks tmux about one pane's session.
func (s Server) LastVisit(ctx context.Context, pane string) (Visit, error) {
	out, err := s.run(ctx, nil, []string{"display-message", "-p", "-t", pane, "#{session_last_attached}/#{session_activity}"})
	last, activity, whole := strings.Cut(strings.TrimSpace(out), "/")
	if err != nil || !whole {
		return Visit{}, cmp.Or(err, fmt.Errorf("cannot understand tmux's answer %.80q", out))
	}
	attached := parseTime(last)
	return Visit{Attached: attached, Typed: !attached.IsZero() && parseTime(activity).After(attached)}, nil
}

// RenameSession gives a tmux session another name, and with it the windows of the panes.
func (s Server) RenameSession(ctx context.Context, sessionID, name string, panes ...string) error {
	commands := [][]string{{"rename-session", "-t", sessionID, literal(name)}}
	for _, pane := range panes {
		commands = append(commands, []string{"rename-window", "-t", pane, literal(name)})
	}
	return s.do(ctx, commands...)
}

// KillPane closes a pane and hangs up on what runs in it.
func (s Server) KillPane(ctx context.Context, pane string) error {
	return s.do(ctx, []string{"kill-pane", "-t", pane})
}
