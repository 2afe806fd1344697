package configs

import "ca/internal/environ"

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
		"GIT_TERMINAL_PROMPT", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_OPTIONAL_LOCKS", "GCM_INTERACTIVE",
	}
)

// OfCommand returns a command's environment without what belongs to whoever runs it: an agent's
// own variables, and those that git gives to a hook.
func OfCommand(env environ.List) environ.List {
	if env.Get(AgentVariable) != "" || len(env.Only(repositoryVariables...)) > 0 {
		env = withoutPrefix(withoutPrefix(env.Without(commitVariables...), "GIT_CONFIG_KEY_"), "GIT_CONFIG_VALUE_")
	}
	return WithoutAdded(env).Without(repositoryVariables...)
}
