// Package fleet observes agents: one tmux call, one process table and the
// tails of a few files become a plain value. It changes nothing.
package fleet

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program/copilot"
	"ca/internal/state"
	"ca/resolver"
	"ca/tmux"
)

// Fleet is the places where agents are found.
type Fleet struct {
	Config  *configs.Config
	Tmux    tmux.Server
	Home    copilot.Home
	Pins    resolver.Store
	State   state.Dir
	Journal journal.Journal
	// Elsewhere is the live tmux server that agents were last started on, if
	// the settings now name another.
	Elsewhere string
}

// New locates the fleet that the settings describe.
func New(cfg *configs.Config) *Fleet {
	env := environ.List(cfg.Environ())
	f := &Fleet{
		Config: cfg, Home: copilot.Home(cfg.CopilotHome), Pins: resolver.Store(cfg.CopilotHome),
		State: state.Dir(cfg.StateDir), Journal: journal.In(cfg.StateDir),
	}
	// cron and launchd have a PATH without the package managers' folders.
	f.Tmux.Bin, _ = files.Executable("tmux", env.Get("PATH")+":/opt/homebrew/bin:/usr/local/bin:/opt/local/bin")
	f.Tmux.Env = Unmarked(env)
	// $TMUX is ignored: the fleet does not move because ca runs in a pane.
	f.Tmux.Socket = cfg.TmuxSocket
	if !filepath.IsAbs(f.Tmux.Socket) {
		f.Tmux.Socket = filepath.Join(cmp.Or(env.Get("TMUX_TMPDIR"), "/tmp"), fmt.Sprint("tmux-", os.Getuid()), cfg.TmuxSocket)
		f.Tmux.Socket, _ = filepath.Abs(f.Tmux.Socket)
	}
	if last := f.State.Fleet().Socket; last != "" && !files.Same(last, f.Tmux.Socket) && listening(last) {
		if cfg.IsDefault("tmux_socket") {
			f.Tmux.Socket = last
		} else {
			f.Elsewhere = last
		}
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

// HostMode is the hidden first argument that makes ca a host. The agent's
// name follows it.
const HostMode = "__host"

// Variables that a host gives to Copilot, and so to its MCP servers and tools.
const (
	AgentVariable = "CA_AGENT"
	// HostVariable holds the host's pid. A process whose process session has
	// that id was not started by a tool, which makes a session of its own.
	HostVariable = "CA_HOST"
)

// PaneVariables describe the terminal that a process runs in.
var PaneVariables = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"}

// Unmarked returns env without what ties it to another agent, hook or pane.
func Unmarked(env environ.List) environ.List {
	return copilot.Unmarked(env).Without(AgentVariable, HostVariable, "CA_EVENT", "CA_REASON", "CA_SESSION", "CA_WORKSPACE",
		"TMUX", "TMUX_PANE", "STY", "COLUMNS", "LINES")
}

// hostedAgent returns the agent whose host has that argv, or "".
func hostedAgent(argv []string) string {
	if len(argv) > 2 && argv[1] == HostMode {
		return argv[2]
	}
	return ""
}

// IsShell reports whether argv is an interactive shell's.
func IsShell(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	for _, arg := range argv[1:] {
		if !strings.HasPrefix(arg, "-") || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c") {
			return false
		}
	}
	switch strings.TrimPrefix(filepath.Base(argv[0]), "-") {
	case "sh", "bash", "zsh", "dash", "fish", "ksh", "tcsh", "csh", "nu":
		return true
	}
	return false
}
