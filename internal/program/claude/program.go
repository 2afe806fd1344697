// Package claude is all that ca knows of Claude Code: its files, arguments and screen, and
// the rules for reading them.
package claude

import (
	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Driver is Claude Code with one $CLAUDE_CONFIG_DIR.
type Driver string

// Traits are Claude Code's. It has no PinFolder, since its agents folder is for its subagents.
var Traits = program.Traits{
	Kind: "claude", Name: "Claude Code", Install: "npm install -g @anthropic-ai/claude-code",
	DataVariable: "CLAUDE_CONFIG_DIR", DataFolder: ".claude", Panel: panel,
	WritesLate: true, HidesCursor: true, Styled: true, ClearKey: "C-c",
	OffPath: func(env environ.List) string { return env.Get("HOME") + "/.local/bin/claude" },
	// Its other variables are the user's settings.
	Marks: program.Marks{
		OnlyWith: "CLAUDECODE", Session: "CLAUDE_CODE_SESSION_ID", Tool: "CLAUDE_CODE_SESSION_ID",
		Entries: []string{"GIT_EDITOR=true"},
		Variables: []string{
			"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "AI_AGENT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION",
			"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_EXECPATH",
			"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
			"CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		},
	},
}

// Sessions implements program.Driver.
func (p Driver) Sessions() program.Sessions { return home(p).sessions() }

// Ended implements program.Launcher.
func (Driver) Ended(exit program.Exit) program.Ending { return kit.Ended(exit) }
