package kit

import (
	"context"
	"os/exec"
	"time"

	"ca/internal/environ"
)

var versionPattern = LazyRegexp(`\d+\.\d+\.\d+(-\d+)?`)

// AskVersion runs an executable with --version, and returns "" if that tells none.
func AskVersion(ctx context.Context, bin string, env environ.List) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "--version")
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return versionPattern().FindString(string(out))
}
