package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// Executables finds the programs' executables, and knows their versions.
type Executables struct {
	*core.Core

	mu sync.Mutex
	// checked are those found new enough, as in state.Fleet.
	checked []string
}

// FindExecutable resolves the executable. last is the one that the agent last
// ran, which stands in when nothing is configured and PATH is cron's.
func FindExecutable(prog program.Program, settings configs.Agent, last string, env environ.List, replacing bool) (string, error) {
	candidates := []string{settings.Bin}
	switch {
	case !settings.BinSet && replacing:
		candidates = []string{last, settings.Bin}
	case !settings.BinSet || filepath.Base(last) == settings.Bin:
		candidates = append(candidates, last)
	}
	if !settings.BinSet {
		candidates = append(candidates, prog.OffPath(env))
	}
	for _, candidate := range candidates {
		if bin, ok := files.Executable(candidate, env.Get("PATH")); ok {
			return bin, nil
		}
	}
	return "", fmt.Errorf("cannot find the %s CLI (%s); install it with `%s`, or set %s",
		prog.Name, settings.Bin, prog.Install, settings.BinKey)
}

// choose is FindExecutable for a start. A running agent keeps the one that it has,
// so that a caller's PATH cannot take it back to an older one, but does get a newer one.
func (x *Executables) choose(ctx context.Context, a *fleet.Agent, settings configs.Agent, last string, env environ.List) (string, error) {
	bin, err := FindExecutable(a.Home.Program, settings, last, env, a.Running())
	callers, onPath := files.Executable(settings.Bin, x.Env().Get("PATH"))
	versionOf := func(bin string) string { return x.VersionOf(ctx, a.Home.Program, bin, env, VersionTime) }
	switch {
	case !a.Running() || !onPath || callers == bin:
		return bin, err
	case err != nil || program.Older(versionOf(bin), versionOf(callers)):
		return callers, nil
	}
	return bin, nil
}

// VersionOf believes an earlier answer for as long as trust. It returns "" if there is none.
func (x *Executables) VersionOf(ctx context.Context, prog program.Program, bin string, env environ.List, trust time.Duration) string {
	if answer := x.State.Installation(fingerprint(bin)); x.Clock.Since(answer.At).Abs() < trust {
		return answer.Version
	}
	version, _ := x.askVersion(ctx, prog, bin, env)
	return version
}

// fingerprint changes when an executable is replaced.
func fingerprint(bin string) string {
	info, err := os.Stat(bin)
	if err != nil {
		return bin
	}
	return fmt.Sprint(bin, " ", info.Size(), " ", info.ModTime().UnixNano())
}

// CheckVersion asks each installation once, since the answer takes as long as
// a start.
func (x *Executables) CheckVersion(ctx context.Context, prog program.Program, bin string, env environ.List) error {
	id := fingerprint(bin)
	x.mu.Lock()
	defer x.mu.Unlock()
	remembered, _ := x.State.Fleet()
	if slices.Contains(x.checked, id) || slices.Contains(remembered.Checked, id) {
		return nil
	}
	_, err := x.askVersion(ctx, prog, bin, env)
	if err == nil {
		x.checked = append(x.checked, id)
	}
	return err
}

// askVersion keeps the answer for the doctor, in a fleet that has a state folder.
func (x *Executables) askVersion(ctx context.Context, prog program.Program, bin string, env environ.List) (string, error) {
	id := fingerprint(bin)
	version, err := prog.Version(ctx, bin, env)
	err = cmp.Or(ctx.Err(), err)
	if err == nil && files.Exists(string(x.State)) {
		answer := state.Installation{ID: id, Version: version, At: x.Clock.Now()}
		x.Debug.Error("", "keeping a version", x.State.SaveInstallation(answer))
	}
	return version, err
}

// VersionTime is how long the doctor believes what an executable said. One that updates
// itself, or that only runs another, changes version and stays the same file.
const VersionTime = time.Hour

// VersionCheck compares agents with what a restart would give them.
type VersionCheck struct {
	*Executables
	// trust is how old an executable's answer may be.
	trust time.Duration
	build state.Build
	// installed are by the configured executable and the last one run.
	installed map[[2]string]installed
}

type installed struct{ bin, version string }

// NewVersionCheck returns one that believes an executable's answer for as long as trust.
func (x *Executables) NewVersionCheck(trust time.Duration) VersionCheck {
	build, err := state.BuildOf(x.Self)
	x.Debug.Error("", "identifying the installed ca", err)
	return VersionCheck{x, trust, build, map[[2]string]installed{}}
}

// Of compares one agent.
func (c VersionCheck) Of(ctx context.Context, a *fleet.Agent) diagnose.Versions {
	v := diagnose.Versions{OldHost: a.Hosted() && a.Run.Host == a.Host.ID && a.Run.Build.Before(c.build)}
	switch {
	case a.Live != nil:
		v.Running, v.Installed = a.Live.Version, c.installedFor(ctx, a).version
		v.OldProgram = program.Older(v.Running, v.Installed)
	case a.Asleep():
		if bin := c.installedFor(ctx, a).bin; bin != "" && files.Differ(bin, a.Record.Bin) {
			v.WakesOn = a.Record.Bin
		}
	}
	return v
}

// BinFor returns the executable that a restart would give an agent, or "".
func (c VersionCheck) BinFor(ctx context.Context, a *fleet.Agent) string {
	return c.installedFor(ctx, a).bin
}

// installedFor leaves empty what cannot be found out.
func (c VersionCheck) installedFor(ctx context.Context, a *fleet.Agent) installed {
	settings, last := c.Settings(a), core.LastExecutable(a)
	key := [2]string{settings.Bin, last}
	if known, isKnown := c.installed[key]; isKnown {
		return known
	}
	var found installed
	env, err := c.EnvironOf(a)
	env = fleet.Unmarked(env)
	if err == nil {
		found.bin, err = c.choose(ctx, a, settings, last, env)
	}
	if err == nil {
		found.version = c.VersionOf(ctx, a.Home.Program, found.bin, env, c.trust)
	}
	c.installed[key] = found
	return found
}
