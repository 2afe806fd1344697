package copilot

import (
	"strconv"

	"ca/internal/environ"
)

// markers are what Copilot sets for its own children. A Copilot that
// inherited them would take itself for a part of another.
var markers = []string{
	"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR",
	"COPILOT_DETACHED_PARENT_ENGAGEMENT_ID", "COPILOT_DETACHED_PARENT_SESSION_ID", "COPILOT_DETACHED_SESSION",
	"COPILOT_LOADER_PID", "COPILOT_PROCESS_LOG_FILE", "COPILOT_RESTART_BOOTSTRAP", "COPILOT_RUN_APP",
	"COPILOT_SHUTDOWN_FLUSH", "COPILOT_SUPERVISED",
}

// Unmarked returns env without another Copilot's markers.
func Unmarked(env environ.List) environ.List { return env.Without(markers...) }

// Origin is what a process's environment says of the Copilot that started it.
type Origin struct {
	// Session is set for tools and MCP servers, but not for a restarted child.
	Session string
	// Loader is the pid of the outermost native Copilot.
	Loader int
	// Tool is true below a tool's shell, and false for an MCP server.
	Tool bool
	// Helper is true for Copilot's own detached helpers.
	Helper bool
	// Restarted is true for a child that takes over after /restart and opens
	// a session of its own before it resumes the one that it was given.
	Restarted bool
}

// OriginOf reads the markers in env.
func OriginOf(env environ.List) Origin {
	loader, _ := strconv.Atoi(env.Get("COPILOT_LOADER_PID"))
	return Origin{
		Session:   env.Get("COPILOT_AGENT_SESSION_ID"),
		Loader:    loader,
		Restarted: env.Get("COPILOT_RESTART_BOOTSTRAP") != "",
		Tool:      env.Get("COPILOT_CLI") != "",
		Helper:    len(env.Only("COPILOT_DETACHED_SESSION", "COPILOT_SHUTDOWN_FLUSH", "COPILOT_VOICE_SERVER_BOOT")) > 0,
	}
}

// HomeOf returns the data folder of a Copilot that has the environment env.
func HomeOf(env environ.List) Home {
	if dir := env.Get("COPILOT_HOME"); dir != "" {
		return Home(dir)
	}
	return Home(env.Get("HOME") + "/.copilot")
}
