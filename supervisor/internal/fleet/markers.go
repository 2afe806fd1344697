package fleet

import (
	"os/exec"
	"syscall"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/program/registry"
)

// HostMode is the hidden first argument that makes ca a host. The agent's
// name follows it.
const HostMode = "__host"

// FollowMode is the same for the process that a host leaves behind when a script
// takes its pane.
const FollowMode = "__follow"

// SleepMode is the same for the process that a host starts to have its idle agent
// put to sleep.
const SleepMode = "__sleep"

// Variables that a host gives to its program, and so to its MCP servers and tools.
const (
	AgentVariable = configs.AgentVariable
	// HostVariable holds the host's pid. A process whose process session has
	// that id was not started by a tool, which makes a session of its own.
	HostVariable = "CA_HOST"
)

// PaneVariables describe the terminal that a process runs in.
var PaneVariables = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"}

// Unmarked returns env without what ties it to another agent, hook or pane.
func Unmarked(env environ.List) environ.List {
	return registry.Unmarked(env).Without(AgentVariable, HostVariable, "CA_EVENT", "CA_REASON", "CA_SESSION", "CA_WORKSPACE", "CA_REQUEST", "CA_TEXT", "CA_REPO",
		"TMUX", "TMUX_PANE", "STY", "COLUMNS", "LINES")
}

// hostedAgent returns the agent whose host has that argv, or "".
func hostedAgent(argv []string) string {
	if len(argv) > 2 && argv[1] == HostMode {
		return argv[2]
	}
	return ""
}

// StartHelper runs ca detached, in one of its hidden modes, and returns its pid.
func StartHelper(self string, env environ.List, args ...string) (int, error) {
	cmd := exec.Command(self, args...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = env, "/", &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	pid := cmd.Process.Pid
	return pid, cmd.Process.Release()
}
