// Package copilot is all that ca knows of the GitHub Copilot CLI: its files,
// arguments and screen, and the rules for reading them.
package copilot

import (
	"cmp"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/program"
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
	return &finder{table, system, &logFinder{home: Home(p), system: system}}
}
