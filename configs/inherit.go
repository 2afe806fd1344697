package configs

import (
	"slices"
	"strings"

	"ca/internal/environ"
	"ca/internal/files"
)

// An agent's tools and hooks may run ca, and so start other agents. What was given to the one
// must not reach the other, so its environment says which variables are its own.

const (
	// AgentVariable holds the name of the agent that a tool or a hook belongs to.
	AgentVariable = "CA_AGENT"

	fileVariable = "CA_CONFIG"
	// namedVariable is set if the file came by --config.
	namedVariable = "CA_CONFIG_NAMED"

	// ownPrefix begins the variables that are one agent's. The settings that its launch had are
	// kept under it, where no other run of ca heeds them.
	ownPrefix = "CA_OWN_"
	// addedVariable lists the names that the config has added.
	addedVariable = ownPrefix + "ADDED"
	// hiddenPrefix begins the earlier value of one of those, if that is needed and is no secret.
	hiddenPrefix = ownPrefix + "HID_"
)

// Naming returns env with the config file that a command has named by --config.
func Naming(env environ.List, path string) environ.List {
	return env.With(fileVariable+"="+path, namedVariable+"=1")
}

// IsNamed reports whether the command has named its config file.
func (c *Config) IsNamed() bool { return c.env.Get(namedVariable) != "" }

// settingVariables returns the variables of the keys that say where the fleet is, or else of all other keys.
func settingVariables(ofFleet bool) (names []string) {
	for _, k := range keys() {
		if ofFleet == (strings.HasSuffix(k.name, baseKey) || k.name == "dir_prefix" || k.name == "tmux_socket") {
			names = append(names, k.variables()...)
		}
	}
	return names
}

func withoutPrefix(env environ.List, prefix string) environ.List {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

// withPrefix returns the variables whose names have a prefix, with that taken off.
func withPrefix(env environ.List, prefix string) (found environ.List) {
	for _, entry := range env {
		if rest, hasPrefix := strings.CutPrefix(entry, prefix); hasPrefix {
			found = append(found, rest)
		}
	}
	return found
}

// WithoutAdded returns env as it was before a config added an agent's variables to it.
func WithoutAdded(env environ.List) environ.List {
	added := append(strings.Split(env.Get(addedVariable), "="), addedVariable)
	return withoutPrefix(env.Without(added...), hiddenPrefix).With(withPrefix(env, hiddenPrefix)...)
}

// WithoutSettings returns env without the variables that say how an agent is to run.
func WithoutSettings(env environ.List) environ.List {
	// Copilot reads the timeout's variable too.
	names := slices.DeleteFunc(settingVariables(false), func(name string) bool { return name == taskTimeoutVariable })
	return env.Without(append(names, namedVariable)...)
}

// Shared returns the command's environment as it may be given to what serves every agent.
func (c *Config) Shared() environ.List {
	env := withoutPrefix(WithoutSettings(WithoutAdded(c.env)), ownPrefix)
	if c.IsNamed() || c.env.Get(AgentVariable) != "" {
		return withoutPrefix(env, "CA_")
	}
	return env
}

// EnvFor returns an agent's environment, made from base. That may be an earlier one of its own.
func (c *Config) EnvFor(a Agent, base environ.List) environ.List {
	// The config may override these, and their earlier values are then kept under hiddenPrefix.
	hid := append(placeVariables(), "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TMPDIR")
	earlier := strings.Split(base.Get(addedVariable), "=")
	fleet := append(settingVariables(true), fileVariable)
	locators := environ.List(c.Locators())

	env := WithoutSettings(base).Without(fleet...).With(locators.Only(fleet...)...)
	env = slices.DeleteFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, ownPrefix) && !strings.HasPrefix(entry, hiddenPrefix)
	})
	for _, entry := range locators.Only(settingVariables(false)...) {
		env = append(env, ownPrefix+entry)
	}
	if c.IsNamed() || c.wasNamed {
		env = append(env, ownPrefix+namedVariable+"=1")
	}

	additions := slices.DeleteFunc(slices.Clone(a.DefaultEnv), func(entry string) bool { return env.Get(environ.Name(entry)) != "" })
	added := slices.Clone(earlier)
	for _, entry := range append(additions, a.Env...) {
		name := environ.Name(entry)
		if was := env.Get(name); was != "" && slices.Contains(hid, name) && !slices.Contains(added, name) {
			env = env.With(hiddenPrefix + name + "=" + was)
		}
		env, added = env.With(entry), append(added, name)
	}
	// No name can hold an equals sign.
	added = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(added))), func(name string) bool { return name == "" })
	return env.With(addedVariable + "=" + strings.Join(added, "="))
}

// LaunchOf returns the settings that a running agent was launched with, from its environment.
func LaunchOf(env environ.List) (*Config, error) {
	return Load(WithoutAdded(env).With(launchVariables(env)...))
}

func launchVariables(env environ.List) environ.List {
	return withPrefix(env, ownPrefix).Only(settingVariables(false)...)
}

// For returns the settings by which this command starts an agent. A person's are the command's
// own. Those of an agent or a hook are the ones that the agent to be started had: the config
// file of its last start, and the variables in running, its environment, which may be nil.
func (c *Config) For(name, lastPath string, running environ.List) (*Config, error) {
	if c.env.Get(AgentVariable) == "" || c.IsNamed() {
		return c, nil
	}
	env := launchVariables(running).With(c.env...)
	isOthersFile := c.env.Get(ownPrefix+namedVariable) != "" && !c.file.has(name)
	switch {
	case lastPath == c.Path:
	case lastPath != "" && files.Exists(lastPath):
		env = env.With(fileVariable + "=" + lastPath)
	case lastPath != "" || isOthersFile:
		env = env.Without(fileVariable)
	}
	own, err := Load(env)
	if err != nil {
		return nil, err
	}
	own.wasNamed = running.Get(ownPrefix+namedVariable) != ""
	return own, nil
}

// Reread returns the settings with another config file. With no path, that is the usual one.
func (c *Config) Reread(path string) (*Config, error) {
	env := c.env.Without(fileVariable)
	if path != "" {
		env = env.With(fileVariable + "=" + path)
	}
	return Load(env)
}

var (
	// repositoryVariables are what git sets for a hook or an alias, to tie it to one repository.
	repositoryVariables = []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE",
		"GIT_SHALLOW_FILE", "GIT_NAMESPACE", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_REFLOG_ACTION",
		"GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_EXEC_PATH", "GIT_PUSH_OPTION_COUNT",
	}
	// commitVariables are the user's own settings in a shell, but one commit's or one agent's below git or an agent.
	commitVariables = []string{
		"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
		"GIT_COMMITTER_DATE", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_CONFIG_COUNT",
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
