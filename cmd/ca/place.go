package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// placeOptions say where a new agent works.
type placeOptions struct {
	dir      string
	worktree worktreeFlag
}

func (o *placeOptions) register(cmd *cobra.Command, dirHelp string) {
	cmd.Flags().StringVar(&o.dir, "dir", "", dirHelp)
	_ = cmd.MarkFlagDirname("dir")
	cmd.Flags().Var(&o.worktree, "worktree",
		"give a new agent its own git worktree, on a `branch` that is named after it by default")
	cmd.Flags().Lookup("worktree").NoOptDefVal = ownBranch
}

// ownBranch is the value of a bare --worktree. With its space it can be no branch's name.
const ownBranch = "<its name>"

// worktreeFlag is --worktree[=BRANCH].
type worktreeFlag struct {
	wanted bool
	branch string
}

func (*worktreeFlag) Type() string { return "branch" }

func (w *worktreeFlag) String() string { return w.branch }

func (w *worktreeFlag) Set(text string) error {
	if text == "" {
		return errors.New("give a branch, or leave out the =")
	}
	w.wanted, w.branch = true, text
	if text == ownBranch {
		w.branch = ""
	}
	return nil
}
