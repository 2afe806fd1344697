// Package claude is all that ca knows of Claude Code: its files, arguments and screen, and
// the rules for reading them.
package claude

import (
	"cmp"
	"context"
	"slices"

	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Program is Claude Code with one $CLAUDE_CONFIG_DIR.
type Program string

var _ program.Program = Program("")

// Kind implements program.Program.
func (Program) Kind() program.Kind { return "claude" }

// Name implements program.Program.
func (Program) Name() string { return "Claude Code" }

// Traits implements program.Program.
func (Program) Traits() program.Traits {
	return program.Traits{WritesLate: true, HidesCursor: true, Styled: true, ClearKey: "C-c"}
}

// Home implements program.Program.
func (p Program) Home() string { return string(p) }

// PinDir implements program.Program. Claude's own agents folder is for its subagents.
func (Program) PinDir() string { return "" }

// HomeVariable implements program.Program.
func (Program) HomeVariable() string { return "CLAUDE_CONFIG_DIR" }

// HomeOf implements program.Program.
func (p Program) HomeOf(env environ.List) string {
	return cmp.Or(env.Get(p.HomeVariable()), env.Get("HOME")+"/.claude")
}

// Sessions implements program.Program.
func (p Program) Sessions() program.Sessions { return home(p).sessions() }

// Ended implements program.Program.
func (Program) Ended(exit program.Exit) program.Ending { return kit.Ended(exit) }

// Install implements program.Launcher.
func (Program) Install() string { return "npm install -g @anthropic-ai/claude-code" }

// OffPath implements program.Launcher, for Claude's own installer.
func (Program) OffPath(env environ.List) []string {
	return []string{env.Get("HOME") + "/.local/bin/claude"}
}

// Version implements program.Launcher.
func (Program) Version(ctx context.Context, bin string, env environ.List) (string, error) {
	return kit.AskVersion(ctx, bin, env), nil
}

// markers are what Claude sets for its tools. Its other variables are the user's settings.
var markers = []string{
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "AI_AGENT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT",
	"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ATTENDED",
	"CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
}

// Unmarked implements program.Launcher.
func (Program) Unmarked(env environ.List) environ.List {
	if env.Get("CLAUDECODE") == "" {
		return env
	}
	return slices.DeleteFunc(env.Without(markers...), func(entry string) bool { return entry == "GIT_EDITOR=true" })
}

// OriginOf implements program.Launcher.
func (Program) OriginOf(env environ.List) program.Origin {
	session := env.Get("CLAUDE_CODE_SESSION_ID")
	return program.Origin{Session: session, Tool: session != ""}
}
