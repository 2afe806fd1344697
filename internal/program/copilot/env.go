package copilot

import (
	"strconv"

	"ca/internal/environ"
	"ca/internal/program"
)

// markers are what Copilot sets for its own children. A Copilot that
// inherited them would take itself for a part of another.
var markers = []string{
	"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR",
	"COPILOT_DETACHED_PARENT_ENGAGEMENT_ID", "COPILOT_DETACHED_PARENT_SESSION_ID", "COPILOT_DETACHED_SESSION",
	"COPILOT_LOADER_PID", "COPILOT_PROCESS_LOG_FILE", restartMarker, "COPILOT_RUN_APP",
	"COPILOT_SHUTDOWN_FLUSH", "COPILOT_SUPERVISED",
}

// restartMarker is set for a child that takes over after /restart.
const restartMarker = "COPILOT_RESTART_BOOTSTRAP"

// Unmarked implements program.Launcher.
func (Program) Unmarked(env environ.List) environ.List { return env.Without(markers...) }

// OriginOf implements program.Launcher.
func (Program) OriginOf(env environ.List) program.Origin { return originOf(env) }

func originOf(env environ.List) program.Origin {
	loader, _ := strconv.Atoi(env.Get("COPILOT_LOADER_PID"))
	return program.Origin{
		Session: env.Get("COPILOT_AGENT_SESSION_ID"),
		Loader:  loader,
		Tool:    env.Get("COPILOT_CLI") != "",
		Helper:  len(env.Only("COPILOT_DETACHED_SESSION", "COPILOT_SHUTDOWN_FLUSH", "COPILOT_VOICE_SERVER_BOOT")) > 0,
	}
}
