package codex

import (
	"path/filepath"
	"slices"

	"ca/internal/program"
	"ca/internal/program/kit"
)

var (
	syntax = kit.Syntax{
		Synonyms: map[string]string{
			"--yolo": "--dangerously-bypass-approvals-and-sandbox", "-m": "--model", "-p": "--profile", "-s": "--sandbox", "-a": "--ask-for-approval", "-c": "--config",
		},
	}
	arity = kit.Arity{
		None: []string{
			"--dangerously-bypass-approvals-and-sandbox", "--yolo", "--dangerously-bypass-hook-trust", "--approve-for-me", "--full-auto", "--search",
			"--oss", "--strict-config", "--no-alt-screen", "--no-daemon", "--worktree", "--cloud", "--last", "--all", "--include-non-interactive",
		},
		Many: []string{"-i", "--image"},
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

func recognise(argv, aliases []string) (kit.Recognised, bool) {
	c, ok := kit.CommandOf(argv)
	if name := filepath.Base(c.Path); !ok || name != "codex" && name != "codex.js" && !slices.Contains(aliases, name) {
		return kit.Recognised{}, false
	}
	flags, words := arity.Split(syntax.Parse(c.Args))
	words = append(words, "", "")
	r := kit.Recognised{Command: c, Label: "codex"}
	if slices.Contains(subcommands, words[0]) && !slices.Contains(c.Args, "--") {
		r.Label += " " + words[0]
	} else {
		r.Interactive = !flags.Has(batchFlags...)
	}
	if words[0] == "resume" {
		r.StartedOn, _ = program.ParseID(words[1])
	}
	return r, true
}

// CheckFlags implements program.Launcher.
func (Driver) CheckFlags(args []string) error {
	return kit.CheckStart(Traits.Name, syntax, arity, args, onceFlags, batchFlags)
}

// GivenFlags implements program.Launcher.
func (Driver) GivenFlags(in program.Instance) []string {
	flags, _ := arity.Split(syntax.Parse(in.Members[0].Args))
	return syntax.Minus(flags.Without(onceFlags...), kit.Flags{{"--no-daemon"}, {"-c", titleSetting}}).Args()
}
