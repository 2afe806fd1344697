package copilot

import (
	"cmp"
	"context"
	"fmt"

	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/kit"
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

// Version implements program.Launcher. An executable that fails is no error here: a
// start will show what is wrong in Copilot's own words.
func (p Program) Version(ctx context.Context, bin string, env environ.List) (string, error) {
	version := kit.AskVersion(ctx, bin, env)
	if program.Older(version, firstWithSessionID) {
		return version, fmt.Errorf("%s is Copilot CLI %s, too old for --session-id (%s or later); upgrade it with `%s`", bin, version, firstWithSessionID, p.Install())
	}
	return version, nil
}
