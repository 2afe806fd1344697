package copilot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"ca/internal/program/kit"
)

var (
	// batchFlags make Copilot something other than an interactive agent.
	batchFlags = []string{"-p", "--prompt", "--headless", "--stdio", "--server", "--acp", "-v", "--version", "-h", "--help"}
	// onceFlags belong to one start, and must not be handed to the next.
	onceFlags = []string{
		"--session-id", "-r", "--resume", "--continue", "--connect", "-C", "-i", "--interactive",
		"-n", "--name", "-w", "--worktree", "--attachment",
	}
	// elsewhereFlags put the conversation where ca does not look: in another home,
	// or on another machine.
	elsewhereFlags = []string{"--config-dir", "--cloud", "--relay", "--environment-id", "--environment-host", "--ahp", "--ahp-host", "--managed-server"}
)

var syntax = kit.Syntax{
	Text: []string{"-p", "--prompt", "-i", "--interactive", "-n", "--name"},
	// /restart rewrites --allow-all to --yolo.
	Synonyms: map[string]string{"--yolo": "--allow-all", "--effort": "--reasoning-effort"},
}

// portable returns the options that a replacement process should get.
func portable(f kit.Flags) kit.Flags {
	return syntax.Minus(f.Without(onceFlags...), kit.Flags{{"--log-level=info"}})
}

// CheckExtra refuses arguments that a config file may not hold.
func CheckExtra(args []string) error { return syntax.Check(args, "Copilot", onceFlags, batchFlags) }

// checkStart refuses all the arguments that would defeat supervision. It is
// stricter than CheckExtra, since a stored config must still open.
func checkStart(args []string) error {
	flags := syntax.Parse(args)
	if flags.Has("--config-dir") {
		return errors.New("--config-dir cannot be passed to Copilot, because ca would not find its sessions; set COPILOT_HOME instead")
	}
	if i := slices.IndexFunc(elsewhereFlags, func(name string) bool { return flags.Has(name) }); i >= 0 {
		return fmt.Errorf("%s cannot be passed to Copilot, because ca supervises only a session on this machine; remove it", elsewhereFlags[i])
	}
	return cmp.Or(CheckExtra(flags.ShortOptions()), CheckExtra(args))
}
