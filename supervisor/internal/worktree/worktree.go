// Package worktree gives an agent a git worktree and a branch of its own. It is the only
// code that runs git, and it never removes anything.
package worktree

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/render"
	"ca/internal/state"
)

// Plan is a worktree that may be made, or used as it is.
type Plan struct {
	state.Worktree
	// Exists is true if the worktree does, and HasBranch if its branch does.
	Exists, HasBranch bool
	// Dirty is true if the checkout that it starts from has changes that it will lack.
	Dirty bool

	git git
	// below is the folder that was named, relative to the top of its checkout.
	below string
}

// Spec asks for a worktree of the repository that Dir is in.
type Spec struct {
	Dir, Branch string
	// Chosen is true if the user named the branch, and so may mean a remote's.
	Chosen bool
	Env    environ.List
}

// New checks a spec, and changes nothing.
func New(r Spec) (Plan, error) {
	g, err := gitIn(r.Dir, r.Env)
	if err != nil {
		return Plan{}, err
	}
	p := Plan{Worktree: state.Worktree{Branch: r.Branch}, git: g}
	p.below, err = g.run("rev-parse", "--show-prefix")
	if err != nil {
		return p, api.Errorf(api.ExitUsage, "--worktree needs a git repository, and %s is not in one that can be used: %w", r.Dir, err)
	}
	if _, err := g.run("check-ref-format", "refs/heads/"+r.Branch); err != nil || r.Branch[0] == '-' || r.Branch == "HEAD" || r.Branch == "@" {
		return p, api.Errorf(api.ExitUsage, "%.80q cannot be a git branch; name another with --worktree=BRANCH", r.Branch)
	}
	if _, err := g.run("rev-parse", "--verify", "HEAD"); err != nil {
		return p, api.Errorf(api.ExitUsage, "the repository at %s has no commit to start a worktree from; make one first", r.Dir)
	}
	trees, err := g.list()
	if err != nil {
		return p, err
	}
	p.Repo = trees[0].path
	if !files.Exists(p.Repo + "/.git") {
		// For a submodule, git lists its own folder in place of the checkout.
		if gitDir, _ := g.run("rev-parse", "--absolute-git-dir"); files.Same(gitDir, p.Repo) {
			top, _ := g.run("rev-parse", "--show-toplevel")
			p.Repo = cmp.Or(top, p.Repo)
		}
	}
	// That is where Copilot's /worktree puts one.
	if err := p.choosePath(trees, p.Repo+".worktrees/"+strings.ReplaceAll(r.Branch, "/", "-")); err != nil {
		return p, err
	}
	if err := p.findBranch(r.Chosen); err != nil {
		return p, err
	}
	changes, _ := g.run("--no-optional-locks", "status", "--porcelain")
	p.Dirty = changes != "" && !p.HasBranch
	return p, nil
}

// findBranch refuses a name that the user may have meant for something that exists.
func (p *Plan) findBranch(chosen bool) error {
	has := func(ref string) bool {
		_, err := p.git.run("show-ref", "--verify", ref)
		return err == nil
	}
	p.HasBranch = has("refs/heads/" + p.Branch)
	p.BranchWasThere = p.HasBranch
	if p.HasBranch || !chosen {
		return nil
	}
	remotes, _ := p.git.run("for-each-ref", "--format=%(refname)", "refs/remotes/*/"+p.Branch)
	count := len(strings.Fields(remotes))
	p.HasBranch = count == 1
	if count > 1 || has("refs/tags/"+p.Branch) || has("refs/remotes/"+p.Branch) {
		return api.Errorf(api.ExitUsage, "%s is a tag, or a branch of one remote or several; make a local branch of it with `git branch`, and name that", p.Branch)
	}
	return nil
}

// choosePath takes the branch's worktree if it is where one would be put, as after an
// interruption. Otherwise it numbers a path that is taken.
func (p *Plan) choosePath(trees []tree, usual string) error {
	if i := slices.IndexFunc(trees, func(t tree) bool { return t.branch == p.Branch }); i >= 0 {
		switch t := trees[i]; {
		case !files.Same(filepath.Dir(t.path), filepath.Dir(usual)):
			return api.Errorf(api.ExitUsage, "the branch %s is checked out in %s already; name another with --worktree=BRANCH", p.Branch, t.path)
		case !files.Exists(t.path):
			return fmt.Errorf("the branch %s has the worktree %s, whose folder is gone; run `%s`, or name another with --worktree=BRANCH", p.Branch, t.path, render.Shell("git", "-C", p.Repo, "worktree", "prune"))
		default:
			p.Path, p.Exists = t.path, true
			return nil
		}
	}
	isTaken := func(path string) bool {
		return files.Exists(path) || slices.ContainsFunc(trees, func(t tree) bool { return t.path == path })
	}
	p.Path = usual
	for n := 1; isTaken(p.Path); n++ {
		p.Path = fmt.Sprint(usual, "-", n)
	}
	return nil
}

// Make returns the folder in the worktree that stands for the one that was named.
func (p Plan) Make() (dir string, err error) {
	switch {
	case p.Exists:
	case p.HasBranch:
		_, err = p.git.run("worktree", "add", p.Path, p.Branch)
	default:
		_, err = p.git.run("worktree", "add", "-b", p.Branch, p.Path, "HEAD")
	}
	if err != nil {
		return "", fmt.Errorf("cannot make the worktree %s: %w", p.Path, err)
	}
	dir = filepath.Join(p.Path, p.below)
	if files.CheckDir(dir) != nil {
		// Git does not track that folder.
		dir = p.Path
	}
	return dir, nil
}

// Removal returns the command with which a user may remove a worktree, and a branch made
// for it.
// Git refuses it if either has work that would be lost.
func Removal(t state.Worktree) string {
	command := render.Shell("git", "-C", t.Repo, "worktree", "remove", t.Path)
	if t.BranchWasThere {
		return command
	}
	return command + " && " + render.Shell("git", "-C", t.Repo, "branch", "-d", t.Branch)
}
