// Package fleet observes agents: one tmux call, one process table and the
// tails of a few files become a plain value. It changes nothing.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ca/configs"
	"ca/internal/debuglog"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/names"
	"ca/internal/program"
	"ca/internal/program/registry"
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

// Names returns every agent that the config, a pin, a record or a folder
// makes known. With an error it still returns those that it could find.
func (f *Fleet) Names() ([]string, error) {
	recorded, recordErr := f.State.Names()
	folders, baseErr := f.FolderNames(f.Config.WorkspaceBase)
	reshaping, _ := f.State.Reshaping()
	all, errs := slices.Concat(f.Config.Agents(), recorded, folders, reshaping), []error{recordErr, baseErr}
	for _, kind := range registry.Kinds() {
		pinned, err := f.HomeOf(kind).Pins.Pinned()
		all, errs = append(all, pinned...), append(errs, err)
		if base := f.Config.LauncherBase(kind); base != "" && base != f.Config.WorkspaceBase {
			folders, err := f.folderNames(base, string(kind)+"-")
			all, errs = append(all, folders...), append(errs, err)
		}
	}
	all = slices.DeleteFunc(all, func(name string) bool { return !names.Valid(name) })
	slices.Sort(all)
	return slices.Compact(all), errors.Join(errs...)
}

// FolderNames returns the agents that have a folder in base, but for those that were
// forgotten or renamed.
func (f *Fleet) FolderNames(base string) ([]string, error) { return f.folderNames(base, "") }

func (f *Fleet) folderNames(base, prefix string) ([]string, error) {
	entries, err := files.Within(files.Patience, func() ([]os.DirEntry, error) { return os.ReadDir(base) })
	if files.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the workspace base %s: %w", base, err)
	}
	var found []string
	unlisted, _ := f.State.Unlisted()
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), f.Config.DirPrefix); ok && !entry.Type().IsRegular() && names.Valid(name) && !slices.Contains(unlisted, prefix+name) {
			found = append(found, prefix+name)
		}
	}
	return found, nil
}

// baseDir returns the workspace that the base gives an agent.
func (f *Fleet) baseDir(name string) string {
	return filepath.Join(f.Config.WorkspaceBase, f.Config.DirPrefix+name)
}

// Workspace returns the folder of the agent that has the record.
func (f *Fleet) Workspace(r state.Record) string {
	launchers := ""
	if r.Program != "" {
		launchers = f.launcherDir(program.Kind(r.Program), r.Name)
	}
	switch dir := f.Config.Dir(r.Name); {
	case dir != "":
		return dir
	case r.Dir != "":
		return r.Dir
	case launchers != "":
		return cmp.Or(r.Workspace, launchers)
	case r.Workspace != "" && f.Config.IsDefault("workspace_base") && f.Config.IsDefault("dir_prefix"):
		// The default base changes when a drive is unmounted, and cron lacks
		// the variables of the user's shell. Neither moves an agent.
		return r.Workspace
	}
	return f.baseDir(r.Name)
}

// UsualWorkspace returns the one that the settings would give a new agent like a.
func (f *Fleet) UsualWorkspace(a *Agent) string {
	return cmp.Or(f.launcherDir(a.Home.Kind, a.Name), f.baseDir(a.Name))
}

// Load reads an agent's own files, and looks at no process.
func (f *Fleet) Load(name string) *Agent {
	a := &Agent{Name: name}
	var recordErr, runErr error
	a.Record, recordErr = f.State.Record(name)
	a.Run, runErr = f.State.Run(name)
	kind, isGuess, programErr := f.programOf(a.Record)
	a.RecordErr, a.programIsGuess = cmp.Or(recordErr, programErr, runErr), isGuess
	a.view = f.State.View(name)
	f.assign(a, kind)
	return a
}

// Title returns the program's name for the agent's session, or "".
func (a *Agent) Title() string {
	return a.Home.Sessions().Title(a.Conversation())
}
