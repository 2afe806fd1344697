// Package codex is all that ca knows of the Codex CLI: its files, arguments and screen, and
// the rules for reading them.
package codex

import (
	"cmp"
	"context"
	"slices"

	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Program is Codex with one $CODEX_HOME.
type Program string

var _ program.Program = Program("")

// Kind implements program.Program.
func (Program) Kind() program.Kind { return "codex" }

// Name implements program.Program.
func (Program) Name() string { return "Codex" }

// Traits implements program.Program.
func (Program) Traits() program.Traits {
	return program.Traits{ChoosesID: true, WritesLate: true, AsksFirst: true, TellsInTitle: true, Styled: true}
}

// Home implements program.Program.
func (p Program) Home() string { return string(p) }

// PinDir implements program.Program.
func (Program) PinDir() string { return "" }

// HomeVariable implements program.Program.
func (Program) HomeVariable() string { return "CODEX_HOME" }

// HomeOf implements program.Program.
func (p Program) HomeOf(env environ.List) string {
	return cmp.Or(env.Get(p.HomeVariable()), env.Get("HOME")+"/.codex")
}

// Sessions implements program.Program.
func (p Program) Sessions() program.Sessions { return home(p).sessions() }

// Ended implements program.Program.
func (Program) Ended(exit program.Exit) program.Ending { return kit.Ended(exit) }

// Install implements program.Launcher.
func (Program) Install() string { return "npm install -g @openai/codex" }

// OffPath implements program.Launcher.
func (Program) OffPath(environ.List) []string { return nil }

// Version implements program.Launcher.
func (Program) Version(ctx context.Context, bin string, env environ.List) (string, error) {
	return kit.AskVersion(ctx, bin, env), nil
}

// titleSetting has Codex tell its state and its session in the pane's title.
const titleSetting = `tui.terminal_title=["activity","run-state","thread-id"]`

var (
	// markers are what Codex sets for its tools, and plain what it sets to keep their output plain.
	markers = []string{
		"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_VERSION", "CODEX_TOOL_CALL_ID",
		"CODEX_PERMISSION_PROFILE", "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS", "CODEX_MANAGED_BY_NPM", "CODEX_MANAGED_PACKAGE_ROOT",
	}
	plain = []string{"NO_COLOR=1", "COLORTERM=", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "LC_ALL=C.UTF-8", "LC_CTYPE=C.UTF-8"}
)

// Unmarked implements program.Launcher.
func (Program) Unmarked(env environ.List) environ.List {
	if env.Get("CODEX_THREAD_ID") == "" {
		return env
	}
	return slices.DeleteFunc(env.Without(markers...), func(entry string) bool { return slices.Contains(plain, entry) })
}

// OriginOf implements program.Launcher.
func (Program) OriginOf(env environ.List) program.Origin {
	session := env.Get("CODEX_THREAD_ID")
	return program.Origin{Session: session, Tool: session != ""}
}
