package core

import (
	"cmp"
	"slices"

	"ca/internal/files"
	"ca/supervisor/internal/worktree"
)

// WorkingTree returns the top of the git checkout that dir is in, or else dir. A checkout of the
// home folder, as for dotfiles, does not count.
func (c *Core) WorkingTree(dir string) string {
	return cmp.Or(worktree.Above(files.Real(dir), files.Real(c.Config.Home)), dir)
}

// OthersInTree returns the other agents that work in dir's git checkout, or in dir.
func (c *Core) OthersInTree(self, dir string) []string {
	tree := c.WorkingTree(dir)
	others, _ := c.Names()
	sharers := files.Each(others, files.Patience, func(name string) string {
		other := c.Load(name)
		hasPlace := other.Record.Workspace != "" || other.Record.Dir != "" || other.Pin != ""
		if name != self && hasPlace && files.Same(c.WorkingTree(other.Cwd()), tree) {
			return name
		}
		return ""
	}, func(string) string { return "" })
	return slices.DeleteFunc(sharers, func(name string) bool { return name == "" })
}
