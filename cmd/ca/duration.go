package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// duration is a flag that also takes bare seconds and days.
type duration struct{ *time.Duration }

func durationVar(cmd *cobra.Command, d *time.Duration, name, usage string) {
	cmd.Flags().Var(duration{d}, name, usage)
}

func (duration) Type() string { return "duration" }

func (d duration) String() string {
	if d.Duration == nil || *d.Duration == 0 {
		return "0"
	}
	return strings.Replace(d.Duration.String(), "m0s", "m", 1)
}

func (d duration) Set(text string) (err error) {
	*d.Duration, err = parseDuration(text)
	return err
}

func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return time.Duration(n) * 24 * time.Hour, nil
		}
	}
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("give a length of time such as 90s, 10m or 2d")
	}
	return d, nil
}

// within limits ctx, unless the limit is 0.
func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
