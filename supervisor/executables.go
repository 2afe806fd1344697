package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// findExecutable resolves the executable. last is the one that the agent last
// ran, which stands in when nothing is configured and PATH is cron's.
func findExecutable(prog program.Program, settings configs.Agent, last string, env environ.List, replacing bool) (string, error) {
	candidates := []string{settings.Bin}
	switch {
	case !settings.BinSet && replacing:
		candidates = []string{last, settings.Bin}
	case !settings.BinSet || filepath.Base(last) == settings.Bin:
		candidates = append(candidates, last)
	}
	if !settings.BinSet {
		candidates = append(candidates, prog.OffPath(env)...)
	}
	for _, candidate := range candidates {
		if bin, ok := files.Executable(candidate, env.Get("PATH")); ok {
			return bin, nil
		}
	}
	return "", fmt.Errorf("cannot find the %s CLI (%s); install it with `%s`, or set %s", prog.Name(), settings.Bin, prog.Install(), settings.BinKey)
}

// executableFor is findExecutable for a start. A running agent keeps the one that it has,
// so that a caller's PATH cannot take it back to an older one, but does get a newer one.
func (s *Supervisor) executableFor(ctx context.Context, a *fleet.Agent, settings configs.Agent, last string, env environ.List) (string, error) {
	bin, err := findExecutable(a.Home, settings, last, env, a.Running())
	callers, onPath := files.Executable(settings.Bin, environ.List(s.fleet.Config.Environ()).Get("PATH"))
	switch {
	case !a.Running() || !onPath || callers == bin:
		return bin, err
	case err != nil || program.Older(s.versionOf(ctx, a.Home, bin, env, versionTime), s.versionOf(ctx, a.Home, callers, env, versionTime)):
		return callers, nil
	}
	return bin, nil
}

// versionOf believes an earlier answer for as long as trust. It returns "" if there is none.
func (s *Supervisor) versionOf(ctx context.Context, prog program.Program, bin string, env environ.List, trust time.Duration) string {
	if answer := s.fleet.State.Installation(fingerprint(bin)); time.Since(answer.At).Abs() < trust {
		return answer.Version
	}
	version, _ := s.askVersion(ctx, prog, bin, env)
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

// checkVersion asks each installation once, since the answer takes as long as
// a start.
func (s *Supervisor) checkVersion(ctx context.Context, prog program.Program, bin string, env environ.List) error {
	id := fingerprint(bin)
	s.mu.Lock()
	defer s.mu.Unlock()
	remembered, _ := s.fleet.State.Fleet()
	if slices.Contains(s.checked, id) || slices.Contains(remembered.Checked, id) {
		return nil
	}
	_, err := s.askVersion(ctx, prog, bin, env)
	if err == nil {
		s.checked = append(s.checked, id)
	}
	return err
}

// askVersion keeps the answer for the doctor, in a fleet that has a state folder.
func (s *Supervisor) askVersion(ctx context.Context, prog program.Program, bin string, env environ.List) (string, error) {
	id := fingerprint(bin)
	version, err := prog.Version(ctx, bin, env)
	if err = cmp.Or(ctx.Err(), err); err == nil && files.Exists(string(s.fleet.State)) {
		s.fleet.Debug.Error("", "keeping a version", s.fleet.State.SaveInstallation(state.Installation{ID: id, Version: version, At: time.Now()}))
	}
	return version, err
}

// stablePath prefers the name on PATH to the file behind it, which a package
// manager removes at the next upgrade.
func stablePath(self string, cfg *configs.Config) string {
	if link, ok := files.Executable("ca", environ.List(cfg.Environ()).Get("PATH")); ok && files.Same(link, self) {
		return link
	}
	return self
}
