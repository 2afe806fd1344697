package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/supervisor/internal/worktree"
)

// giveWorktree makes a new agent's worktree and record. The same launch may be repeated,
// as by a script, and then finds both.
func (s *Supervisor) giveWorktree(ctx context.Context, name string, opts Launch) error {
	return s.withAgent(ctx, name, func(a *fleet.Agent) error {
		if own := a.Record.Worktree; own != nil && a.Record.Dir != "" && (opts.Branch == "" || opts.Branch == own.Branch) {
			_, inRepo := files.Inside(own.Repo, opts.Dir)
			if _, beside := files.Inside(filepath.Dir(own.Path), opts.Dir); inRepo || beside {
				return nil
			}
		}
		if s.hasWorkspace(a) {
			return api.Errorf(api.ExitUsage, "--worktree is for a new agent, and %s has the workspace %s; `ca fork %[1]s <new> --worktree` copies it into one", name, a.Workspace)
		}
		tree, err := s.planWorktree(name, opts.Dir, opts.Branch, a.Record.Worktree != nil)
		if err != nil {
			return err
		}
		// A start that cannot work should leave no branch behind.
		if _, err := s.prepare(ctx, a, opts); err != nil {
			return err
		}
		// The record comes first, so that a launch after an interruption knows the worktree for its own.
		r := a.Record
		r.Worktree = &tree.Worktree
		if err := s.fleet.State.SaveRecord(r); err != nil {
			return err
		}
		if err := s.makeWorktree(tree, &r); err != nil {
			return err
		}
		return s.saveRecord(a, r)
	})
}

// planWorktree takes a worktree that exists only if an interrupted command may have made it.
// Any other may hold someone's work, which on_create could overwrite.
func (s *Supervisor) planWorktree(name, repo, branch string, resumed bool) (worktree.Plan, error) {
	tree, err := worktree.New(worktree.Request{Dir: repo, Branch: cmp.Or(branch, name), Chosen: branch != "", Env: fleet.Unmarked(s.fleet.Config.Environ())})
	if err == nil && tree.Exists && (!resumed || len(s.othersInTree(name, tree.Path)) > 0) {
		err = api.Errorf(api.ExitUsage, "the branch %s has the worktree %s already; give that as --dir without --worktree, or name another with --worktree=BRANCH", tree.Branch, tree.Path)
	}
	return tree, err
}

// makeWorktree makes it the workspace in a record, which it does not store.
func (s *Supervisor) makeWorktree(tree worktree.Plan, r *state.Record) (err error) {
	if r.Dir, err = tree.Make(); err != nil {
		return err
	}
	tree.NeedsSetup = true
	r.Worktree = &tree.Worktree
	verb, branch := "made", "new"
	if tree.Exists {
		verb = "using"
	}
	if tree.HasBranch {
		branch = "existing"
	}
	s.say("%s: %s the worktree %s, on the %s branch %s", r.Name, verb, render.Tilde(tree.Path, s.fleet.Config.Home), branch, tree.Branch)
	if tree.Dirty {
		s.say("it starts from the last commit, so it lacks the changes that are not committed")
	}
	return nil
}

// setUpWorktree runs on_create, if a start is the first in a worktree that ca has made.
func (s *Supervisor) setUpWorktree(ctx context.Context, a *fleet.Agent, p *plan) error {
	if a.Record.Worktree == nil || !a.Record.Worktree.NeedsSetup {
		return nil
	}
	tree := *a.Record.Worktree
	if _, inside := files.Inside(tree.Path, a.Workspace); !inside {
		// It has been moved out, perhaps into the user's own checkout.
		return nil
	}
	save := func() error {
		r, saved := a.Record, tree
		r.Worktree, p.record.Worktree = &saved, &saved
		return s.saveRecord(a, r)
	}
	if tree.Hook.Alive() {
		s.say("%s: waiting for the %s of an earlier launch (pid %d)", a.Name, hooks.OnCreate, tree.Hook.PID)
	}
	for tree.Hook.Alive() {
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	started := func(pid int) {
		hook, _ := proc.Lookup(pid)
		tree.Hook = hook.ID
		s.warn(save())
	}
	event := hooks.Event{Name: hooks.OnCreate, Agent: a.Name, Session: p.session, Workspace: a.Workspace, Reason: tree.Branch}
	env := event.In(configs.Relocated(p.env, p.config.Locators())).With("CA_REPO="+tree.Repo, "PWD="+a.Workspace)
	for _, command := range s.fleet.Config.Hooks(a.Name, string(hooks.OnCreate)) {
		s.say("%s: running %s", a.Name, hooks.OnCreate)
		if err := hooks.RunShown(ctx, command, env, started, func(line string) { s.say("  %s", line) }); err != nil {
			s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Hook, Evidence: fmt.Sprintf("%s failed: %v", hooks.OnCreate, err)})
			return fmt.Errorf("%s was not started, since %s failed: %w; mend it, and `ca up %[1]s` runs it again", a.Name, hooks.OnCreate, err)
		}
	}
	tree.NeedsSetup, tree.Hook = false, proc.ID{}
	return save()
}
