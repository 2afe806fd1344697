package copilot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/environ"
)

// Install implements program.Launcher.
func (Program) Install() string { return "npm install -g @github/copilot" }

// OffPath implements program.Launcher. `gh copilot` downloads Copilot into gh's
// own data folder.
func (Program) OffPath(env environ.List) []string {
	return []string{cmp.Or(env.Get("XDG_DATA_HOME"), env.Get("HOME")+"/.local/share") + "/gh/copilot/copilot"}
}

const (
	firstWithSessionID = "1.0.51"
	// Before this, Ctrl+S ran a command.
	firstWithStash = "1.0.60"
)

var versionPattern = lazyRegexp(`\d+\.\d+\.\d+(-\d+)?`)

// olderThan is also true of a version that cannot be read. A prerelease, such as
// 1.0.60-2, comes before its release.
func olderThan(version, other string) bool {
	numbers := func(version string) (parts []int) {
		for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' || r == '-' }) {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		if len(parts) == 3 {
			parts = append(parts, math.MaxInt)
		}
		return parts
	}
	return slices.Compare(numbers(version), numbers(other)) < 0
}

// Older implements program.Launcher.
func (Program) Older(version, than string) bool { return version != "" && olderThan(version, than) }

// Version implements program.Launcher. An executable that fails is no error here: a
// start will show what is wrong in Copilot's own words.
func (p Program) Version(ctx context.Context, bin string, env environ.List) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "--version")
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	version := ""
	if out, err := cmd.Output(); err == nil {
		version = versionPattern().FindString(string(out))
	}
	if p.Older(version, firstWithSessionID) {
		return version, fmt.Errorf("%s is Copilot CLI %s, too old for --session-id (%s or later); upgrade it with `%s`", bin, version, firstWithSessionID, p.Install())
	}
	return version, nil
}
