// Package codex is all that ca knows of the Codex CLI: its files, arguments and screen, and
// the rules for reading them.
package codex

import (
	"path/filepath"
	"slices"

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

var (
	syntax = kit.Syntax{
		Synonyms: map[string]string{
			"--yolo": "--dangerously-bypass-approvals-and-sandbox", "-m": "--model", "-p": "--profile", "-s": "--sandbox", "-a": "--ask-for-approval", "-c": "--config",
		},
		Switches: []string{
			"--dangerously-bypass-approvals-and-sandbox", "--yolo", "--dangerously-bypass-hook-trust", "--approve-for-me", "--full-auto", "--search",
			"--oss", "--strict-config", "--no-alt-screen", "--no-daemon", "--worktree", "--cloud", "--last", "--all", "--include-non-interactive",
		},
		Lists: []string{"-i", "--image"},
	}
	// batchFlags make Codex something other than an interactive agent on this machine.
	batchFlags = []string{"-h", "--help", "-V", "--version", "--remote", "--cloud", "--env"}
	// onceFlags belong to one start, and must not be handed to the next.
	onceFlags = []string{"-C", "--cd", "--last", "--all", "--include-non-interactive", "--worktree", "-i", "--image"}
	// subcommands are those that show no conversation. The daemon is app-server.
	subcommands = []string{
		"agents", "exec", "e", "review", "login", "logout", "mcp", "mcp-server", "plugin", "app", "app-server", "remote-control", "completion", "update", "doctor",
		"sandbox", "debug", "apply", "queue", "archive", "unarchive", "delete", "migrate-rollouts", "migrate-nfs-db", "exec-server", "features", "cloud", "help",
	}
)

func recognise(c kit.Command, aliases []string) (kit.Command, bool) {
	if name := filepath.Base(c.Path); name != "codex" && name != "codex.js" && !slices.Contains(aliases, name) {
		return c, false
	}
	flags, words := syntax.Split(c.Args)
	words = append(words, "", "")
	c.Label = "codex"
	if slices.Contains(subcommands, words[0]) && !slices.Contains(c.Args, "--") {
		c.Label += " " + words[0]
	} else {
		c.Interactive = !flags.Has(batchFlags...)
	}
	if words[0] == "resume" {
		c.StartedOn, _ = program.ParseID(words[1])
	}
	return c, true
}

// CheckFlags implements program.Launcher.
func (Driver) CheckFlags(args []string) error {
	return syntax.CheckStart(args, Traits.Name, onceFlags, batchFlags)
}

// GivenFlags implements program.Launcher.
func (Driver) GivenFlags(in program.Instance) []string {
	flags, _ := syntax.Split(in.Members[0].Args)
	return syntax.Minus(flags.Without(onceFlags...), kit.Flags{{"--no-daemon"}, {"-c", titleSetting}}).Args()
}
