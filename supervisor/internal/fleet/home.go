package fleet

import (
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/state"
	"ca/resolver"
)

// Home is a program with one data folder, and the pins that are kept there.
type Home struct {
	program.Program
	Pins resolver.Store
}

// OpenHome returns the home in a folder.
func OpenHome(dir string) Home { return Home{registry.Open(dir), resolver.Store(dir)} }

// ConfiguredHome returns the folder that an agent's [env] gives as its home, or "".
func (f *Fleet) ConfiguredHome(name string) string {
	return environ.List(f.Config.Agent(name).Env).Get(f.Home.HomeVariable())
}

// homeOf returns an agent's home. It keeps the one that it was started with,
// since cron and ssh lack the variables of the user's shell.
func (f *Fleet) homeOf(r state.Record, run state.Run) Home {
	if r.Workspace == "" && !files.Exists(f.Home.Pins.PinPath(r.Name)) {
		if dir := f.ConfiguredHome(r.Name); dir != "" {
			return OpenHome(dir)
		}
	}
	if r.Home == "" || r.Home == f.Home.Home() {
		return f.Home
	}
	own := OpenHome(r.Home)
	// The user may have moved the folder, and set the variable to its new place.
	if !own.Sessions().Has(run.Session) && f.Home.Sessions().Has(run.Session) {
		return f.Home
	}
	return own
}
