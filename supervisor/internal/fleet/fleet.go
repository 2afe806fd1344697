// Package fleet observes agents: one tmux call, one process table and the
// tails of a few files become a plain value. It changes nothing.
package fleet

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ca/configs"
	"ca/internal/debuglog"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/tmux"
)

// Fleet is the places where agents are found.
type Fleet struct {
	Config  *configs.Config
	Tmux    tmux.Server
	State   state.Dir
	Journal journal.Journal
	Debug   *debuglog.Log
	// Elsewhere is the live tmux server that agents were last started on, if
	// the settings now name another.
	Elsewhere string
	// lastSocket is the socket that they were last started on, if the settings
	// name none and no server answers there.
	lastSocket string
}

// New locates the fleet that the settings describe.
func New(cfg *configs.Config) *Fleet {
	env := environ.List(cfg.Environ())
	f := &Fleet{
		Config: cfg, Debug: debuglog.In(cfg.StateDir, debuglog.Wanted(env)),
		State: state.Dir(cfg.StateDir), Journal: journal.In(cfg.StateDir),
	}
	// cron and launchd have a PATH without the package managers' folders.
	f.Tmux.Bin, _ = files.Executable("tmux", env.Get("PATH")+":/opt/homebrew/bin:/usr/local/bin:/opt/local/bin")
	f.Tmux.Env = Unmarked(cfg.Shared())
	// $TMUX is ignored: the fleet does not move because ca runs in a pane.
	f.Tmux.Socket = cfg.TmuxSocket
	if !filepath.IsAbs(f.Tmux.Socket) {
		f.Tmux.Socket = filepath.Join(cmp.Or(env.Get("TMUX_TMPDIR"), "/tmp"), fmt.Sprint("tmux-", os.Getuid()), cfg.TmuxSocket)
		f.Tmux.Socket, _ = filepath.Abs(f.Tmux.Socket)
	}
	// A file that cannot be used is reported by the start that would write it.
	remembered, _ := f.State.Fleet()
	switch last := remembered.Socket; {
	case last == "" || files.Same(last, f.Tmux.Socket):
	case !listening(last):
		if cfg.IsDefault("tmux_socket") {
			f.lastSocket = last
		}
	case cfg.IsDefault("tmux_socket"):
		f.Tmux.Socket = last
	default:
		f.Elsewhere = last
	}
	return f
}

func listening(socket string) bool {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	return unix.SetNonblock(fd, true) == nil && unix.Connect(fd, &unix.SockaddrUnix{Name: socket}) == nil
}
