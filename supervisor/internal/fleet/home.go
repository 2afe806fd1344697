package fleet

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/configs"
	"ca/internal/advice"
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

// Which program an agent runs.

// programOf goes by an agent's record, its pin, its table, the folder that the shell
// launcher made for it, and last the default. Until the first two, it is only a guess.
func (f *Fleet) programOf(r state.Record) (kind program.Kind, isGuess bool, _ error) {
	if r.Program != "" {
		kind, err := registry.ParseKind(r.Program)
		if err != nil {
			return registry.Default, false, fmt.Errorf("%s: %w; upgrade ca", f.State.RecordPath(r.Name), err)
		}
		return kind, false, nil
	}
	if r.Exists() {
		return registry.Default, false, nil
	}
	for _, kind := range registry.Kinds() {
		if files.Exists(f.HomeOf(kind).Pins.PinPath(r.Name)) {
			return kind, false, nil
		}
	}
	kind, isOwn := f.Config.ProgramOf(r.Name)
	isThere := func(dir string) bool { return dir != "" && !files.Missing(files.CheckDir(dir)) }
	for _, other := range registry.Kinds() {
		if !isOwn && isThere(f.launcherDir(other, r.Name)) && !isThere(f.baseDir(r.Name)) {
			kind = other
		}
	}
	return kind, true, nil
}

// launcherDir returns the workspace that the shell launcher gives an agent named
// <program>-<name>, or "" for any other.
func (f *Fleet) launcherDir(kind program.Kind, agent string) string {
	name, hasPrefix := strings.CutPrefix(agent, string(kind)+"-")
	if base := f.Config.LauncherBase(kind); base != "" && hasPrefix && name != "" {
		return filepath.Join(base, f.Config.DirPrefix+name)
	}
	return ""
}

// HasLauncherDir reports whether the agent's workspace is by default the shell launcher's.
func (f *Fleet) HasLauncherDir(a *Agent) bool { return f.launcherDir(a.Home.Kind, a.Name) != "" }

// assign sets all that follows from an agent's program.
func (f *Fleet) assign(a *Agent, kind program.Kind) {
	a.Record.Program = string(kind)
	if kind == registry.Default {
		a.Record.Program = ""
	}
	a.Home = f.homeOf(kind, a.Record, a.Run)
	a.Pin, a.PinErr = a.Home.Pins.Pin(a.Name)
	a.Workspace = f.Workspace(a.Record)
}

// claimAny is Claim, and takes an agent whose program is a guess to be whichever runs in its pane.
func (f *Fleet) claimAny(x *ProcessIndex, a *Agent) {
	unclaimed := *a
	x.Claim(a)
	for _, kind := range registry.Kinds() {
		if !a.programIsGuess || a.Running() || len(a.Panes) == 0 {
			return
		}
		if other := unclaimed; kind != a.Home.Kind {
			f.assign(&other, kind)
			if x.Claim(&other); other.Running() {
				*a = other
			}
		}
	}
}

// Require gives an agent the program that a launch names, or else the one in its table. It
// fails for an agent that has a conversation in another.
func (f *Fleet) Require(a *Agent, named string) error {
	kind, isOwn := f.Config.ProgramOf(a.Name)
	source := fmt.Sprintf("[agents.%s] in %s", a.Name, f.Config.Path)
	if named != "" {
		wanted, err := registry.ParseKind(named)
		if err != nil {
			return err
		}
		if isOwn && wanted != kind {
			return fmt.Errorf("%s has program = %q; change that, or choose another name", source, kind)
		}
		kind, source = wanted, "this launch"
	} else if !isOwn {
		return nil
	}
	if kind == a.Home.Kind {
		return nil
	}
	if a.Running() || a.Pin != "" || a.PinErr != nil {
		remedy := advice.Errorf("%s first", advice.CA("forget", a.Name))
		if a.Running() || a.Wanted() {
			remedy = advice.Errorf("%s and forget it first", advice.CA("stop", a.Name))
		}
		const format = "%s runs %s, and %s asks for %s; a conversation cannot change program, so choose another name, or %w"
		return fmt.Errorf(format, a.Name, a.Home.Name, source, kind, remedy)
	}
	// At most it has had a start that failed.
	a.Record.Home, a.Record.Bin, a.Record.Flags, a.Record.ConfigFlags = "", "", nil, nil
	a.Record.Recipe, a.Run.Recipe, a.Run.Settings = nil, nil, nil
	f.assign(a, kind)
	return nil
}

// Settings returns an agent's, for its program.
func (f *Fleet) Settings(a *Agent) configs.Agent { return f.Config.AgentOf(a.Name, a.Home.Kind) }

// aliases returns, for each program, the file names that the user runs it by.
func (f *Fleet) aliases() map[program.Kind][]string {
	all := map[program.Kind][]string{}
	for _, kind := range registry.Kinds() {
		for _, name := range append(f.Config.Agents(), "") {
			all[kind] = slices.Compact(append(all[kind], filepath.Base(f.Config.AgentOf(name, kind).Bin)))
		}
	}
	return all
}

// IsBlank reports whether a session of the agent's is known to have no files only because
// it has had no prompt.
func (a *Agent) IsBlank(session string) bool {
	return a.Home.WritesLate && a.Run.Session == session && !a.Run.HasHistory
}
