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

// Unmarked returns env without what ties it to another agent, hook, pane or repository.
func Unmarked(env environ.List) environ.List {
	if env.Get(AgentVariable) != "" || len(env.Only(repositoryVariables...)) > 0 {
		env = env.Without(commitVariables...)
	}
	env = registry.Unmarked(env).Without(repositoryVariables...)
	return env.Without(AgentVariable, HostVariable, "CA_EVENT", "CA_REASON", "CA_SESSION", "CA_WORKSPACE", "CA_REQUEST", "CA_TEXT", "CA_REPO",
		"TMUX", "TMUX_PANE", "STY", "COLUMNS", "LINES")
}

var (
	// repositoryVariables are what git sets for a hook or an alias, to tie it to one repository.
	repositoryVariables = []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NAMESPACE", "GIT_CONFIG",
		"GIT_CONFIG_PARAMETERS", "GIT_REFLOG_ACTION", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_EXEC_PATH", "GIT_PUSH_OPTION_COUNT",
	}
	// commitVariables are the user's own settings in a shell, but one commit's or one agent's below git or an agent.
	commitVariables = []string{
		"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE",
		"GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_CONFIG_COUNT",
	}
)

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
