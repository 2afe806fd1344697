package copilot

import (
	"cmp"
	"context"
	"fmt"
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

var (
	firstWithSessionID = []int{1, 0, 51}
	// Before this, Ctrl+S ran a command.
	firstWithStash = []int{1, 0, 60}

	versionPattern = lazyRegexp(`\d+\.\d+\.\d+`)
)

// olderThan is also true of a version that cannot be read.
func olderThan(version string, first []int) bool {
	var parts []int
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' || r == '-' }) {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return slices.Compare(parts, first) < 0
}

// CheckVersion runs `copilot --version`, which takes up to seconds, and fails
// if Copilot is too old. Output with no version in it passes: a start will
// show what is wrong in Copilot's own words.
func (p Program) CheckVersion(ctx context.Context, bin string, env environ.List) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "--version")
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	out, err := cmd.Output()
	if version := versionPattern().FindString(string(out)); err == nil && version != "" && olderThan(version, firstWithSessionID) {
		return fmt.Errorf("%s is Copilot CLI %s, too old for --session-id (1.0.51 or later); upgrade it with `%s`", bin, version, p.Install())
	}
	return nil
}
