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
	// Session is the tmux session's name, and Path the folder it started in.
	Session, Path string
	// Version and ServerPID are the server's.
	Version   string
	ServerPID int
	// Input is when a client attached to the session last sent a key. It is
	// zero if none is attached.
	Input time.Time
	// Output is when anything in the pane's window last wrote, to the second.
	Output time.Time
	// Dead panes are kept by the remain-on-exit option.
	Dead bool
	// Visible is true in the session's current window.
	Visible bool
	// FullScreen and Cursor say that the program uses the alternate screen
	// and shows the cursor.
	FullScreen, Cursor bool
	// ServerQuits is true if the option exit-unattached is on. Only a spawn sets it.
	ServerQuits bool
}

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
	"#{?session_attached,#{session_activity},0}", "#{pane_dead}#{window_active}#{alternate_on}#{cursor_flag}",
	"#{window_activity}", "#{pid}",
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
		f := strings.Split(row, fieldMark)
		if !whole || len(f) != 10 || len(f[7]) != 4 {
			return nil, fmt.Errorf("cannot understand tmux's answer %.80q; ca needs tmux %s or later", row, Oldest)
		}
		p := Pane{ID: f[0], SessionID: f[1], Session: f[3], Path: f[4], Version: f[5]}
		p.PID, _ = strconv.Atoi(f[2])
		p.ServerPID, _ = strconv.Atoi(f[9])
		p.Input, p.Output = parseTime(f[6]), parseTime(f[8])
		p.Dead, p.Visible, p.FullScreen, p.Cursor = f[7][0] == '1', f[7][1] == '1', f[7][2] == '1', f[7][3] == '1'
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

// Whereabouts is where a pane is, and when its tmux session was last used.
type Whereabouts struct {
	// TTY is its terminal device, and Window is its window's name.
	TTY, Window string
	// Attached is when a client last came to the session, and is zero if none has.
	Attached time.Time
	// Typed is true if a client has sent a key since then.
	Typed bool
}

// Whereabouts asks tmux about one pane.
func (s Server) Whereabouts(ctx context.Context, pane string) (Whereabouts, error) {
	out, err := s.run(ctx, nil, []string{"display-message", "-p", "-t", pane, "#{pane_tty} #{session_last_attached} #{session_activity} #{window_name}"})
	f := strings.SplitN(strings.TrimSuffix(out, "\n"), " ", 4)
	if err != nil || len(f) != 4 {
		return Whereabouts{}, cmp.Or(err, fmt.Errorf("cannot understand tmux's answer %.80q", out))
	}
	attached := parseTime(f[1])
	return Whereabouts{TTY: f[0], Window: f[3], Attached: attached, Typed: !attached.IsZero() && parseTime(f[2]).After(attached)}, nil
}

// KillPane closes a pane and hangs up on what runs in it.
func (s Server) KillPane(ctx context.Context, pane string) error {
	return s.do(ctx, []string{"kill-pane", "-t", pane})
}
