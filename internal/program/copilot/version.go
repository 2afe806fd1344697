package copilot

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"ca/internal/environ"
)

// Install is how a user gets or upgrades Copilot.
const Install = "npm install -g @github/copilot"

var (
	// oldest is the first version with --session-id.
	oldest         = []int{1, 0, 51}
	versionPattern = lazyRegexp(`(\d+)\.(\d+)\.(\d+)`)
)

// CheckVersion runs `copilot --version`, which takes up to seconds, and fails
// if Copilot is too old. Output with no version in it passes: a start will
// show what is wrong in Copilot's own words.
func CheckVersion(ctx context.Context, bin string, env environ.List) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "--version")
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	out, err := cmd.Output()
	match := versionPattern().FindStringSubmatch(string(out))
	if err != nil || match == nil {
		return nil //nolint:nilerr // See above.
	}
	version := make([]int, len(oldest))
	for i := range version {
		version[i], _ = strconv.Atoi(match[i+1])
	}
	if slices.Compare(version, oldest) < 0 {
		return fmt.Errorf("%s is Copilot CLI %s, too old for --session-id (1.0.51 or later); upgrade it with `%s`", bin, match[0], Install)
	}
	return nil
}
