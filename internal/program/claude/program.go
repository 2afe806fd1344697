// Package claude is all that ca knows of Claude Code: its files, arguments and screen, and
// the rules for reading them.
package claude

import (
	"path/filepath"
	"slices"
	"strings"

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

var (
	syntax = kit.Syntax{
		Text:     []string{"--append-system-prompt", "--system-prompt", "-n", "--name"},
		Synonyms: map[string]string{"--allowed-tools": "--allowedTools", "--disallowed-tools": "--disallowedTools", "--rc": "--remote-control", "-d": "--debug"},
		Switches: []string{
			"--dangerously-skip-permissions", "--allow-dangerously-skip-permissions", "--verbose", "--ide", "--chrome", "--no-chrome", "--bare", "--brief",
			"--safe-mode", "--restricted", "--strict-mcp-config", "--disable-slash-commands", "--ax-screen-reader", "--allow-account-switch",
			"--exclude-dynamic-system-prompt-sections", "--fork-session", "-c", "--continue", "-p", "--print",
		},
		Lists: []string{"--add-dir", "--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools", "--betas", "--file", "--mcp-config", "--tools"},
	}
	// batchFlags make Claude something other than an interactive agent in this pane.
	batchFlags = []string{
		"-p", "--print", "-v", "--version", "-h", "--help", "--bg", "--background", "--cloud", "--environment", "--desktop", "--tmux",
		"--input-format", "--output-format", "--no-session-persistence", "--bg-pty-host", "--bg-spare",
	}
	// onceFlags belong to one start, and must not be handed to the next.
	onceFlags = []string{"--session-id", "-r", "--resume", "-c", "--continue", "--fork-session", "--from-pr", "--teleport", "-w", "--worktree", "-n", "--name"}
	// subcommands include those of its daemon.
	subcommands = []string{
		"agents", "attach", "auth", "auto-mode", "doctor", "gateway", "import", "install", "logs", "mcp", "plugin", "plugins", "purge", "respawn", "rm",
		"setup-token", "stop", "kill", "update", "upgrade", "remote-control", "ultrareview", "accept-program", "daemon", "bg-pty-host", "bg-spare",
	}
)

func recognise(c kit.Command, aliases []string) (kit.Command, bool) {
	// A helper may put its subcommand in its first word.
	name, title, _ := strings.Cut(filepath.Base(c.Path), " ")
	isClaude := name == "claude" || name == "claude.exe" || slices.Contains(aliases, name) ||
		kit.ContainsAny(c.Path, "/@anthropic-ai/claude-code/cli", "/claude/versions/")
	if !isClaude {
		return c, false
	}
	flags, words := syntax.Split(c.Args)
	c.Label = "claude"
	switch {
	case title != "":
		c.Label += " " + title
	case len(words) > 0 && slices.Contains(subcommands, words[0]) && !slices.Contains(c.Args, "--"):
		c.Label += " " + words[0]
	case flags.Has(batchFlags...):
		c.Label += ", with no screen"
	default:
		c.Interactive = true
	}
	if !flags.Has("--fork-session") {
		c.StartedOn, _ = program.ParseID(flags.Value("--session-id", "--resume", "-r"))
	}
	return c, true
}

// CheckFlags implements program.Launcher.
func (Driver) CheckFlags(args []string) error {
	return syntax.CheckStart(args, Traits.Name, onceFlags, batchFlags)
}

// GivenFlags implements program.Launcher. A prompt on the command line is not one.
func (Driver) GivenFlags(in program.Instance) []string {
	flags, _ := syntax.Split(in.Members[0].Args)
	return flags.Without(onceFlags...).Args()
}
