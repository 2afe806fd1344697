package worktree

import (
	"path/filepath"
	"strings"

	"ca/internal/files"
)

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
