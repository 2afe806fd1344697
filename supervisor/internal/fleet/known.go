package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/state"
)

// Names returns every agent that the config, a pin, a record or a folder
// makes known. With an error it still returns those that it could find.
func (f *Fleet) Names() ([]string, error) {
	pinned, pinErr := f.Home.Pins.Pinned()
	recorded, recordErr := f.State.Names()
	folders, baseErr := f.FolderNames(f.Config.WorkspaceBase)
	reshaping, _ := f.State.Reshaping()
	all := slices.DeleteFunc(slices.Concat(f.Config.Agents(), pinned, recorded, folders, reshaping), func(name string) bool { return !names.Valid(name) })
	slices.Sort(all)
	return slices.Compact(all), errors.Join(pinErr, recordErr, baseErr)
}

// FolderNames returns the agents that have a folder in base, but for those that were
// forgotten or renamed.
func (f *Fleet) FolderNames(base string) ([]string, error) {
	entries, err := files.Within(files.Patience, func() ([]os.DirEntry, error) { return os.ReadDir(base) })
	if err != nil && !files.Missing(err) {
		return nil, fmt.Errorf("cannot list the workspace base %s: %w", base, err)
	}
	var found []string
	unlisted, _ := f.State.Unlisted()
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), f.Config.DirPrefix); ok && !entry.Type().IsRegular() && names.Valid(name) && !slices.Contains(unlisted, name) {
			found = append(found, name)
		}
	}
	return found, nil
}

// BaseDir returns the workspace that the base gives an agent.
func (f *Fleet) BaseDir(name string) string {
	return filepath.Join(f.Config.WorkspaceBase, f.Config.DirPrefix+name)
}

// Workspace returns the folder of the agent that has the record.
func (f *Fleet) Workspace(r state.Record) string {
	switch dir := f.Config.Dir(r.Name); {
	case dir != "":
		return dir
	case r.Dir != "":
		return r.Dir
	case r.Workspace != "" && f.Config.IsDefault("workspace_base") && f.Config.IsDefault("dir_prefix"):
		// The default base changes when a drive is unmounted, and cron lacks
		// the variables of the user's shell. Neither moves an agent.
		return r.Workspace
	}
	return f.BaseDir(r.Name)
}

// Load reads an agent's own files, and looks at no process.
func (f *Fleet) Load(name string) Agent {
	a := Agent{Name: name}
	var recordErr, runErr error
	a.Record, recordErr = f.State.Record(name)
	a.Run, runErr = f.State.Run(name)
	a.RecordErr = cmp.Or(recordErr, runErr)
	if a.Run.Log != "" || a.Run.Live.PID != 0 {
		a.view = f.State.View(name)
	}
	a.Home = f.homeOf(a.Record, a.Run)
	a.Pin, a.PinErr = a.Home.Pins.Pin(name)
	a.Workspace = f.Workspace(a.Record)
	return a
}

// Title returns the program's name for the agent's session, or "".
func (a *Agent) Title() string {
	return a.Home.Sessions().Title(a.Conversation())
}
