package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/duration"
)

// durationFlag is a flag that also takes bare seconds and days.
type durationFlag struct{ *time.Duration }

func durationVar(cmd *cobra.Command, d *time.Duration, name, usage string) {
	cmd.Flags().Var(durationFlag{d}, name, usage)
}

func (durationFlag) Type() string { return "duration" }

func (d durationFlag) String() string {
	if d.Duration == nil {
		return "0"
	}
	return duration.Text(*d.Duration)
}

func (d durationFlag) Set(text string) (err error) {
	*d.Duration, err = duration.Parse(text)
	return err
}

// within limits ctx, unless the limit is 0.
func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}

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
