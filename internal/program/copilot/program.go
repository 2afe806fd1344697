// Package copilot is all that ca knows of the GitHub Copilot CLI: its files,
// arguments and screen, and the rules for reading them.
package copilot

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Driver is Copilot with one $COPILOT_HOME.
type Driver string

// Traits are Copilot's.
var Traits = program.Traits{
	Kind: "copilot", Name: "Copilot", Install: "npm install -g @github/copilot", Oldest: "1.0.51",
	DataVariable: "COPILOT_HOME", DataFolder: ".copilot", PinFolder: "agents", Panel: panel, InterruptClears: true,
	// `gh copilot` downloads Copilot into gh's own data folder.
	OffPath: func(env environ.List) string {
		return cmp.Or(env.Get("XDG_DATA_HOME"), env.Get("HOME")+"/.local/share") + "/gh/copilot/copilot"
	},
	Marks: program.Marks{
		Session: "COPILOT_AGENT_SESSION_ID", Loader: "COPILOT_LOADER_PID", Tool: "COPILOT_CLI",
		Helper: []string{"COPILOT_DETACHED_SESSION", "COPILOT_SHUTDOWN_FLUSH", "COPILOT_VOICE_SERVER_BOOT"},
		Variables: []string{
			"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR",
			"COPILOT_DETACHED_PARENT_ENGAGEMENT_ID", "COPILOT_DETACHED_PARENT_SESSION_ID", "COPILOT_DETACHED_SESSION",
			"COPILOT_LOADER_PID", "COPILOT_PROCESS_LOG_FILE", restartMarker, "COPILOT_RUN_APP",
			"COPILOT_SHUTDOWN_FLUSH", "COPILOT_SUPERVISED",
		},
	},
}

const (
	// restartMarker is set for a child that takes over after /restart.
	restartMarker = "COPILOT_RESTART_BOOTSTRAP"
	// Before this version, Ctrl+S ran a command.
	firstWithStash = "1.0.60"
)

// Sessions implements program.Driver.
func (p Driver) Sessions() program.Sessions { return Home(p) }

// Finder implements program.Driver.
func (p Driver) Finder(table *proc.Table, system proc.System) program.Finder {
	return finder{kit.Finder{Table: table, System: system, Recognise: recognise, Continues: continues}, Home(p).logFinder(system)}
}

// isCopilot goes by the command line. The process name is no help: it is "MainThread" or "node".
func isCopilot(c kit.Command, aliases []string) bool {
	switch name := filepath.Base(c.Path); {
	case name == "copilot", name == "copilot-runtime", slices.Contains(aliases, name):
		return true
	case name == "npm-loader.js", name == "index.js", name == "app.js":
		return kit.ContainsAny(c.Path, "/@github/copilot/", "/copilot/pkg/")
	default:
		return strings.HasPrefix(name, "copilot") && syntax.Parse(c.Args).Has("--session-id")
	}
}

func recognise(c kit.Command, aliases []string) (kit.Command, bool) {
	if !isCopilot(c, aliases) {
		return c, false
	}
	flags := syntax.Parse(c.Args)
	hasSubcommand := len(c.Args) > 0 && !strings.HasPrefix(c.Args[0], "-")
	c.Label = filepath.Base(c.Path)
	switch {
	case flags.Has("-p", "--prompt"):
		c.Label += " -p"
	case c.Label == "copilot-runtime" || hasSubcommand || flags.Has(batchFlags...):
		c.Label += ", serving an SDK client"
	default:
		c.Interactive = true
	}
	// The argv counts only if it has the whole id. It goes stale at the first /new, /clear or /resume.
	c.StartedOn, _ = program.ParseID(flags.Value(sessionFlags...))
	return c, true
}

// startArgs returns the arguments that start Copilot on a session in dir.
// They hold no --name, which is an error on a session that exists. A prompt,
// if given, is submitted once Copilot is ready.
func startArgs(session, dir string, extra []string, prompt string) []string {
	flags := portable(syntax.Parse(extra))
	// The process log says which session is on screen only from info up.
	level := flags.Value("--log-level")
	if level != "debug" && level != "all" {
		level = "info"
	}
	args := append([]string{"--session-id=" + session, "-C", dir, "--log-level=" + level}, flags.Without("--log-level").Args()...)
	if prompt != "" {
		args = append(args, "-i", prompt)
	}
	return args
}

var (
	// sessionFlags name the session to start on. The child of a /restart always has one.
	sessionFlags = []string{"--session-id", "--resume", "-r"}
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

// CheckFlags implements program.Launcher. It is stricter than CheckExtra, since a stored config must
// still open.
func (Driver) CheckFlags(args []string) error {
	flags := syntax.Parse(args)
	if flags.Has("--config-dir") {
		return errors.New("--config-dir cannot be passed to Copilot, because ca would not find its sessions; set COPILOT_HOME instead")
	}
	if i := slices.IndexFunc(elsewhereFlags, func(name string) bool { return flags.Has(name) }); i >= 0 {
		return fmt.Errorf("%s cannot be passed to Copilot, because ca supervises only a session on this machine; remove it", elsewhereFlags[i])
	}
	return cmp.Or(CheckExtra(flags.ShortOptions()), CheckExtra(args))
}

// GivenFlags implements program.Launcher. It reads the outermost member, since the
// argv of a restarted child is Copilot's own work.
func (Driver) GivenFlags(in program.Instance) []string {
	flags := syntax.Parse(in.Members[0].Args)
	if writtenByRestart(flags) {
		flags = flags.Without(restartFlags...)
	}
	return portable(flags).Args()
}

// restartFlags are what /restart and /update add: allow-all, if it is on at that
// moment for any reason, and a version that turns updates off.
var restartFlags = []string{"--yolo", "--prefer-version"}

// writtenByRestart recognises a restarted child whose parents are gone. Copilot
// puts the session last, as two words. A person who does the same loses --yolo
// at the next start, which is the safe mistake.
func writtenByRestart(flags kit.Flags) bool {
	if len(flags) == 0 {
		return false
	}
	last := flags[len(flags)-1]
	return flags.Has("--prefer-version") || len(last) == 2 && slices.Contains(last, "--session-id")
}
