package fleet

import (
	"slices"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/state"
	"ca/resolver"
)

// Home is a program with one data folder, and the pins of its sessions.
type Home struct {
	program.Program
	Pins resolver.Store
}

// OpenHome returns a program's home in a folder.
func OpenHome(kind program.Kind, dir string, own state.Dir) Home {
	p := registry.Open(kind, dir)
	pins := own.Pins(string(p.Kind))
	if p.PinFolder != "" {
		pins = dir + "/" + p.PinFolder
	}
	return Home{p, resolver.Store{Dir: pins, Sessions: p.Sessions()}}
}

// FreshID returns the id for a new session, or "" if the program will choose it.
func (h Home) FreshID() string {
	if h.ChoosesID {
		return ""
	}
	return h.Sessions().NewID()
}

// HomeOf returns the home of a program's agents, but for those that have their own.
func (f *Fleet) HomeOf(kind program.Kind) Home { return OpenHome(kind, f.Config.HomeOf(kind), f.State) }

// Homes returns that of each program that the user has, and then any others of the agents.
func (f *Fleet) Homes(agents []*Agent) (homes []Home) {
	for _, p := range f.Config.Programs() {
		homes = append(homes, f.HomeOf(p.Program))
	}
	for _, a := range agents {
		if a.ObserveErr == nil && !slices.Contains(homes, a.Home) {
			homes = append(homes, a.Home)
		}
	}
	return homes
}

// ConfiguredHome returns the folder that an agent's [env] gives as a program's home, or "".
func (f *Fleet) ConfiguredHome(name string, p program.Program) string {
	return environ.List(f.Config.Agent(name).Env).Get(p.DataVariable)
}

// homeOf returns an agent's home. It keeps the one that it was started with,
// since cron and ssh lack the variables of the user's shell.
func (f *Fleet) homeOf(kind program.Kind, r state.Record, run state.Run) Home {
	usual := f.HomeOf(kind)
	if r.Workspace == "" && !files.Exists(usual.Pins.PinPath(r.Name)) {
		if dir := f.ConfiguredHome(r.Name, usual.Program); dir != "" {
			return OpenHome(kind, dir, f.State)
		}
	}
	if r.Home == "" || r.Home == usual.DataDir {
		return usual
	}
	own := OpenHome(kind, r.Home, f.State)
	// The user may have moved the folder, and set the variable to its new place.
	if !own.Sessions().Has(run.Session) && usual.Sessions().Has(run.Session) {
		return usual
	}
	return own
}
