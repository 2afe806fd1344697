// Package codex is all that ca knows of the Codex CLI: its files, arguments and screen, and
// the rules for reading them.
package codex

import (
	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Driver is Codex with one $CODEX_HOME.
type Driver string

// Traits are Codex's.
var Traits = program.Traits{
	Kind: "codex", Name: "Codex", Install: "npm install -g @openai/codex",
	DataVariable: "CODEX_HOME", DataFolder: ".codex", Panel: panel,
	ChoosesID: true, WritesLate: true, AsksFirst: true, TellsInTitle: true, Styled: true,
	OffPath: func(environ.List) string { return "" },
	Marks: program.Marks{
		OnlyWith: "CODEX_THREAD_ID", Session: "CODEX_THREAD_ID", Tool: "CODEX_THREAD_ID",
		// It sets these to keep its tools' output plain.
		Entries: []string{"NO_COLOR=1", "COLORTERM=", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "LC_ALL=C.UTF-8", "LC_CTYPE=C.UTF-8"},
		Variables: []string{
			"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
			"CODEX_VERSION", "CODEX_TOOL_CALL_ID", "CODEX_PERMISSION_PROFILE", "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS",
			"CODEX_MANAGED_BY_NPM", "CODEX_MANAGED_PACKAGE_ROOT",
		},
	},
}

// Sessions implements program.Driver.
func (p Driver) Sessions() program.Sessions { return home(p).sessions() }

// Ended implements program.Launcher.
func (Driver) Ended(exit program.Exit) program.Ending { return kit.Ended(exit) }

// titleSetting has Codex tell its state and its session in the pane's title.
const titleSetting = `tui.terminal_title=["activity","run-state","thread-id"]`
