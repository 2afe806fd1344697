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
