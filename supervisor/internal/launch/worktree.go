package launch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/supervisor/internal/timing"
	"ca/supervisor/internal/worktree"
)

// giveWorktree makes a new agent's worktree and record. The same launch may be repeated,
// as by a script, and then finds both.
func (l *Launcher) giveWorktree(ctx context.Context, name string, opts Order) error {
	return l.WithAgent(ctx, name, func(a *fleet.Agent) error {
		if own := a.Record.Worktree; own != nil && a.Record.Dir != "" && (opts.Branch == "" || opts.Branch == own.Branch) {
			_, inRepo := files.Inside(own.Repo, opts.Dir)
			if _, beside := files.Inside(filepath.Dir(own.Path), opts.Dir); inRepo || beside {
				return nil
			}
		}
		if l.HasWorkspace(a) {
			return api.Errorf(api.ExitUsage, "--worktree is for a new agent, and %s has the workspace %s; `ca fork %[1]s <new> --worktree` copies it into one",
				name, a.Workspace)
		}
		tree, err := l.PlanWorktree(name, opts.Dir, opts.Branch, a.Record.Worktree != nil)
		if err != nil {
			return err
		}
		// A start that cannot work should leave no branch behind.
		if _, err := l.Prepare(ctx, a, opts); err != nil {
			return err
		}
		// The record comes first, so that a launch after an interruption knows the worktree for its own.
		r := a.Record
		r.Worktree = &tree.Worktree
		if err := l.State.SaveRecord(r); err != nil {
			return err
		}
		if err := l.MakeWorktree(tree, &r); err != nil {
			return err
		}
		return l.SaveRecord(a, r)
	})
}

// PlanWorktree takes a worktree that exists only if an interrupted command may have made it.
// Any other may hold someone's work, which on_create could overwrite.
func (l *Launcher) PlanWorktree(name, repo, branch string, resumed bool) (worktree.Plan, error) {
	tree, err := worktree.New(worktree.Spec{Dir: repo, Branch: cmp.Or(branch, name), Chosen: branch != "", Env: fleet.Unmarked(l.Env())})
	if err == nil && tree.Exists && (!resumed || len(l.OthersInTree(name, tree.Path)) > 0) {
		err = api.Errorf(api.ExitUsage, "the branch %s has the worktree %s already; give that as --dir without --worktree, or name another with --worktree=BRANCH",
			tree.Branch, tree.Path)
	}
	return tree, err
}

// MakeWorktree makes it the workspace in a record, which it does not store.
func (l *Launcher) MakeWorktree(tree worktree.Plan, r *state.Record) (err error) {
	r.Dir, err = tree.Make()
	if err != nil {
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
	l.User.Say("%s: %s the worktree %s, on the %s branch %s",
		r.Name, verb, render.Tilde(tree.Path, l.Config.Home), branch, tree.Branch)
	if tree.Dirty {
		l.User.Say("it starts from the last commit, so it lacks the changes that are not committed")
	}
	return nil
}

// setUpWorktree runs on_create, if a start is the first in a worktree that ca has made.
func (l *Launcher) setUpWorktree(ctx context.Context, a *fleet.Agent, p *Plan) error {
	if !a.NeedsSetup() {
		return nil
	}
	tree := *a.Record.Worktree
	save := func() error {
		r, saved := a.Record, tree
		r.Worktree, p.Record.Worktree = &saved, &saved
		return l.SaveRecord(a, r)
	}
	if tree.Hook.Alive() {
		l.User.Say("%s: waiting for the %s of an earlier launch (pid %d)", a.Name, hooks.OnCreate, tree.Hook.PID)
	}
	if err := l.Clock.Until(ctx, timing.Process, func() (bool, error) { return !tree.Hook.Alive(), nil }); err != nil {
		return err
	}
	started := func(pid int) {
		hook, _ := proc.Lookup(pid)
		tree.Hook = hook.ID
		l.User.Warn(save())
	}
	event := hooks.Event{Name: hooks.OnCreate, Agent: a.Name, Session: p.Session, Workspace: a.Workspace, Reason: tree.Branch}
	env := event.In(configs.Relocated(p.env, p.Config.Locators())).With("CA_REPO="+tree.Repo, "PWD="+a.Workspace)
	for _, command := range l.Config.Hooks(a.Name, string(hooks.OnCreate)) {
		l.User.Say("%s: running %s", a.Name, hooks.OnCreate)
		if err := hooks.RunShown(ctx, command, env, started, func(line string) { l.User.Say("  %s", line) }); err != nil {
			l.Note(journal.Hook, a.Name, "", fmt.Sprintf("%s failed: %v", hooks.OnCreate, err))
			return advice.Errorf("%s was not started, since %s failed: %w; mend it, and %s runs it again",
				a.Name, hooks.OnCreate, err, advice.CA("up", a.Name))
		}
	}
	tree.NeedsSetup, tree.Hook = false, proc.ID{}
	return save()
}
