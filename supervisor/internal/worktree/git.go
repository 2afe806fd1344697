package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
)

// git runs in one folder.
type git struct {
	bin, dir string
	env      environ.List
}

func gitIn(dir string, env environ.List) (git, error) {
	bin, found := files.Executable("git", env.Get("PATH"))
	if !found {
		return git{}, errors.New("--worktree needs git, which is not on PATH; install it")
	}
	if err := files.CheckDir(dir); err != nil {
		return git{}, api.Errorf(api.ExitUsage, "cannot make a worktree from %w; give a repository with --dir", err)
	}
	// LANGUAGE keeps git from translating the words that list looks for.
	return git{bin, dir, env.With("LANGUAGE=en")}, nil
}

// run gives git a process session of its own, so that whatever ends ca does not leave a
// worktree half checked out. For the same reason it writes to files, and not to pipes.
func (g git) run(args ...string) (string, error) {
	out, outErr := files.Scratch()
	said, saidErr := files.Scratch()
	defer out.Close()
	defer said.Close()
	if err := cmp.Or(outErr, saidErr); err != nil {
		return "", err
	}
	cmd := exec.Command(g.bin, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = g.dir, g.env, out, said, &syscall.SysProcAttr{Setsid: true}
	text := func(f *os.File) string {
		data, _ := io.ReadAll(io.NewSectionReader(f, 0, 8<<20))
		return strings.TrimSuffix(string(data), "\n")
	}
	if err := cmd.Run(); err != nil {
		return "", errors.New(cmp.Or(text(said), "git "+err.Error()))
	}
	return text(out), nil
}

// tree is one of a repository's checkouts.
type tree struct{ path, branch string }

// checkoutTime is how long a git that an interrupted ca left running gets to finish.
const checkoutTime = time.Minute

// list returns the checkouts, the main one first.
func (g git) list() (trees []tree, err error) {
	var out string
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		out, err = g.run("worktree", "list", "--porcelain")
		if err != nil {
			return nil, fmt.Errorf("cannot list the worktrees of %s: %w", g.dir, err)
		}
		if !strings.Contains(out, "\nlocked initializing") {
			break
		}
		if time.Since(began) > checkoutTime {
			return nil, fmt.Errorf("a worktree of %s is half made; see `git worktree list`, and let it finish or remove it", g.dir)
		}
	}
	for line := range strings.SplitSeq(out, "\n") {
		if path, isPath := strings.CutPrefix(line, "worktree "); isPath {
			trees = append(trees, tree{path: path})
		} else if branch, isBranch := strings.CutPrefix(line, "branch refs/heads/"); isBranch && len(trees) > 0 {
			trees[len(trees)-1].branch = branch
		}
	}
	if len(trees) == 0 {
		return nil, fmt.Errorf("cannot understand git's answer %.80q", out)
	}
	return trees, nil
}

// Above returns the top of the git checkout that dir is in, or "". A checkout of home does not count.
// Both have their symlinks resolved already.
func Above(dir, home string) string {
	for top := dir; top != home && top != filepath.Dir(top); top = filepath.Dir(top) {
		if files.Exists(top + "/.git") {
			return top
		}
	}
	return ""
}

// BranchIn returns the branch that is checked out in a working tree, or "". It reads
// git's files, since a listing cannot afford to run git for each agent.
func BranchIn(tree string) string {
	const limit = 8 << 10
	if tree == "" {
		return ""
	}
	gitDir := tree + "/.git"
	// In a linked worktree or a submodule, .git is a file that names the folder.
	if link, err := files.Read(gitDir, limit); err == nil {
		gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:"))
		if !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(tree, gitDir)
		}
	}
	head, _ := files.Read(gitDir+"/HEAD", limit)
	branch, isBranch := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
	// A repository in the reftable format has only this placeholder there.
	if !isBranch || branch == ".invalid" {
		return ""
	}
	return branch
}
