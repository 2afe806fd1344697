package main

import (
	"context"
	"time"

	"ca/internal/duration"

	"github.com/spf13/cobra"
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
