package supervisor

import (
	"context"
	"time"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// versionTime is how long the doctor believes what an executable said. One that updates
// itself, or that only runs another, changes version and stays the same file.
const versionTime = time.Hour

// versionCheck compares agents with what a restart would give them.
type versionCheck struct {
	*Supervisor
	// trust is how old an executable's answer may be.
	trust time.Duration
	build state.Build
	// installed are by the configured executable and the last one run.
	installed map[[2]string]installed
}

type installed struct{ bin, version string }

func (s *Supervisor) newVersionCheck(trust time.Duration) versionCheck {
	build, err := state.BuildOf(s.self)
	s.fleet.Debug.Error("", "identifying the installed ca", err)
	return versionCheck{s, trust, build, map[[2]string]installed{}}
}

func (c versionCheck) of(ctx context.Context, a *fleet.Agent) diagnose.Versions {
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

// installedFor leaves empty what cannot be found out.
func (c versionCheck) installedFor(ctx context.Context, a *fleet.Agent) installed {
	settings, last := c.fleet.Settings(a), lastExecutable(a)
	key := [2]string{settings.Bin, last}
	if known, isKnown := c.installed[key]; isKnown {
		return known
	}
	var found installed
	env, err := c.environOf(a)
	if env = fleet.Unmarked(env); err == nil {
		found.bin, err = c.executableFor(ctx, a, settings, last, env)
	}
	if err == nil {
		found.version = c.versionOf(ctx, a.Home, found.bin, env, c.trust)
	}
	c.installed[key] = found
	return found
}
