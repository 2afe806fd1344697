package launch

import (
	"context"
	"time"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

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
