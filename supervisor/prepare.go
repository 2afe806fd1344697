package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/render"
	"ca/internal/state"
	"ca/tmux"
)

// plan is a start that has been checked and not yet made.
type plan struct {
	// record is the agent's as it will be once it has started.
	record state.Record
	env    environ.List
	// session is the one to open, and why is the reason.
	session, why, prompt string
	// pane is the one to reuse, if it is free by then.
	pane tmux.Pane
}

// prepare checks all that a start needs, and changes nothing. If the agent has
// a live Copilot, the plan is for its replacement, with its environment and
// flags.
func (s *Supervisor) prepare(ctx context.Context, a *fleet.Agent, opts Launch) (plan, error) {
	if err := s.checkNotMoving(a); err != nil {
		return plan{}, err
	}
	if opts.Dir != "" && !files.Same(opts.Dir, a.Workspace) {
		a.Workspace = opts.Dir
	}
	p := plan{record: s.describe(a), env: s.fleet.Config.Environ()}
	if opts.Dir != "" && a.Record.Workspace == "" {
		p.record.Dir = a.Workspace
	}
	if a.Live != nil {
		if p.env, p.pane = proc.Environ(a.Live.Inner().PID), a.Live.Pane; p.env == nil {
			return plan{}, fmt.Errorf("cannot read the environment of %s's Copilot; use `ca stop %[1]s`, then `ca %[1]s`", a.Name)
		}
	}
	settings := s.fleet.Config.Agent(a.Name)
	p.env = environ.List(settings.DefaultEnv).With(fleet.Unmarked(p.env)...).With(settings.Env...)
	if !files.Same(string(copilot.HomeOf(p.env)), string(s.fleet.Home)) {
		p.env = p.env.With("COPILOT_HOME=" + string(s.fleet.Home))
	}
	if p.record.ConfigFlags = settings.Flags; opts.Flags != nil {
		p.record.Flags = opts.Flags
	}
	if n := a.Namesake; n != nil && len(a.Panes) == 0 && !files.Same(n.Path, a.Workspace) {
		return plan{}, fmt.Errorf("a tmux session named %s was started in %s, not in the agent's workspace %s; rename it, or choose another name", a.Name, n.Path, a.Workspace)
	}
	if err := s.checkWorkspace(a); err != nil {
		return plan{}, err
	}
	var err error
	if p.record.Bin, err = findCopilot(settings, p.record.Bin, p.env.Get("PATH"), a.Live != nil); err != nil {
		return plan{}, err
	}
	return p, s.checkVersion(ctx, p.record.Bin, p.env)
}

// checkNotMoving keeps a cron job from starting an agent in a half-moved folder.
func (s *Supervisor) checkNotMoving(a *fleet.Agent) error {
	if a.RecordErr != nil {
		return a.RecordErr
	}
	m, err := s.fleet.State.Migration()
	switch {
	case err != nil:
		return err
	case m != nil:
		return fmt.Errorf("a migration was interrupted; finish it with `%s`", render.Shell("ca", "migrate", m.Old, m.New))
	case a.Record.Drain != nil:
		return fmt.Errorf("%s is drained; once its workspace is in place, bring it back with `ca resume %[1]s`", a.Name)
	}
	return nil
}

// checkWorkspace passes a workspace that exists or may be made. One that the
// agent has already run in is never made again: its drive may be unmounted, or
// it may have been moved.
func (s *Supervisor) checkWorkspace(a *fleet.Agent) error {
	err := files.CheckDir(a.Workspace)
	parent := filepath.Dir(a.Workspace)
	switch {
	case err == nil:
		return nil
	case !files.Missing(err):
		return fmt.Errorf("cannot use %s's workspace %w", a.Name, err)
	}
	switch err := files.CheckDir(parent); {
	case files.Missing(err) && a.Record.Workspace == "" && parent == s.fleet.Config.WorkspaceBase && s.fleet.Config.IsDefault("workspace_base"):
		return nil
	case files.Missing(err) && parent == s.fleet.Config.WorkspaceBase:
		return fmt.Errorf("the workspace base %s is missing; mount its drive, make the folder, or change workspace_base", parent)
	case err != nil:
		return fmt.Errorf("cannot make %s's workspace in %w; mount its drive or make the folder", a.Name, err)
	case a.Record.Workspace != "":
		return fmt.Errorf("%s's workspace %s is missing; put it back, make the folder, or run `ca migrate` if it was moved", a.Name, a.Workspace)
	}
	return nil
}

// findCopilot resolves the executable. last is the one that the agent last
// ran, which stands in when nothing is configured and PATH is cron's.
func findCopilot(settings configs.Agent, last, path string, replacing bool) (string, error) {
	candidates := []string{settings.Bin}
	switch {
	case !settings.BinSet && replacing:
		candidates = []string{last, settings.Bin}
	case !settings.BinSet || filepath.Base(last) == settings.Bin:
		candidates = append(candidates, last)
	}
	for _, candidate := range candidates {
		if bin, ok := files.Executable(candidate, path); ok {
			return bin, nil
		}
	}
	return "", fmt.Errorf("cannot find the Copilot CLI (%s); install it with `%s`, or set copilot_bin", settings.Bin, copilot.Install)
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
func (s *Supervisor) checkVersion(ctx context.Context, bin string, env environ.List) error {
	id := fingerprint(bin)
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.checked, id) || slices.Contains(s.fleet.State.Fleet().Checked, id) {
		return nil
	}
	err := cmp.Or(copilot.CheckVersion(ctx, bin, env), ctx.Err())
	if err == nil {
		s.checked = append(s.checked, id)
	}
	return err
}

// stablePath prefers the name on PATH to the file behind it, which a package
// manager removes at the next upgrade.
func stablePath(self string, cfg *configs.Config) string {
	if link, ok := files.Executable("ca", environ.List(cfg.Environ()).Get("PATH")); ok && files.Same(link, self) {
		return link
	}
	return self
}
