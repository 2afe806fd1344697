package configs

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/program/registry"
	"ca/internal/render"
)

// Agent is the settings for one agent.
type Agent struct {
	// Bin is the executable to run, and BinKey the setting for that. BinSet is false if it is
	// only the default.
	Bin, BinKey string
	BinSet      bool
	// Env is what the config adds to the agent's environment, and DefaultEnv
	// is added only where that environment has no such variable.
	Env, DefaultEnv []string
	// SleepAfter is how long it may be idle before it sleeps, or 0 if it never does.
	SleepAfter time.Duration
	// Mailbox is true if the shell launcher's mailbox skill may write to it.
	Mailbox bool
}

// Agents returns the agents that have a table in config.toml.
func (c *Config) Agents() []string { return slices.Sorted(maps.Keys(c.file.Agents)) }

// Dir returns the folder that an agent's table gives it, or "".
func (c *Config) Dir(name string) string {
	if dir := c.file.Agents[name].Dir; dir != nil {
		path, _ := c.absolute(*dir)
		return path
	}
	return ""
}

// Agent is AgentOf for the settings that no program bears on.
func (c *Config) Agent(name string) Agent { return c.AgentOf(name, registry.Default) }

// AgentOf returns the settings of an agent that runs a program, but for its Flags. Its table
// overrides the rest of config.toml, but not the environment.
func (c *Config) AgentOf(name string, kind Program) Agent {
	own, binKey := c.file.Agents[name], keyOf(kind, "bin")
	a := Agent{Bin: c.value(binKey), BinKey: binKey, BinSet: !c.IsDefault(binKey), Mailbox: c.isOn("mailbox")}
	if c.hasOwnBin(name, kind) {
		a.Bin, _ = c.nameOrPath(*own.CopilotBin)
		a.BinSet = true
	}
	sleepAfter := c.value(sleepKey)
	if own.SleepAfter != nil && c.settings[sleepKey].layer < fromEnv {
		sleepAfter = string(*own.SleepAfter)
	}
	a.SleepAfter, _ = parseDelay(sleepAfter)
	if kind == registry.Default {
		a.DefaultEnv = []string{taskTimeoutVariable + "=" + c.value(taskTimeoutKey)}
		if !c.IsDefault(taskTimeoutKey) {
			a.Env = slices.Clone(a.DefaultEnv)
		}
	}
	for _, env := range []map[string]string{c.file.Env, own.Env} {
		for _, key := range slices.Sorted(maps.Keys(env)) {
			a.Env = append(a.Env, key+"="+env[key])
		}
	}
	return a
}

// hasOwnBin reports whether an agent's executable is the one in its table.
func (c *Config) hasOwnBin(name string, kind Program) bool {
	return kind == registry.Default && c.file.Agents[name].CopilotBin != nil && c.settings[keyOf(kind, "bin")].layer < fromEnv
}

// Hooks returns the shell commands for one of an agent's events, such as
// "on_idle", in the order that they run.
func (c *Config) Hooks(name, event string) []string {
	commands := []string{c.mailboxPoke(event), c.file.Hooks.byName()[event], c.file.Agents[name].Hooks.byName()[event]}
	return slices.DeleteFunc(commands, func(command string) bool { return command == "" })
}

// mailboxPoke is the shell launcher's mailbox integration, as a hook. A launch
// that both starts and attaches pokes once.
func (c *Config) mailboxPoke(event string) string {
	if !c.isOn("mailbox") || event != "on_start" && event != "on_attach" {
		return ""
	}
	const script = "skills/mailbox/scripts/mailbox-poke.sh"
	var places []string
	for _, home := range []string{c.CopilotHome, filepath.Join(c.Home, ".copilot")} {
		places = append(places, filepath.Join(home, script))
		sources, _ := files.Names(filepath.Join(home, "installed-plugins"))
		for _, source := range slices.Sorted(slices.Values(sources)) {
			dir := filepath.Join(home, "installed-plugins", source)
			plugins, _ := files.Names(dir)
			for _, plugin := range slices.Sorted(slices.Values(plugins)) {
				places = append(places, filepath.Join(dir, plugin, script))
			}
		}
	}
	i := slices.IndexFunc(places, files.Exists)
	switch {
	case i < 0:
		return "echo 'the mailbox is on, but mailbox-poke.sh is not installed' >&2; exit 1"
	case event == "on_start":
		return render.Shell(places[i]) + ` "$CA_AGENT" --wait >/dev/null 2>&1 &`
	}
	return `[ "$CA_REASON" = started ] || ` + render.Shell(places[i]) + ` "$CA_AGENT" >/dev/null 2>&1 &`
}

func (c *Config) checkAgents() error {
	if err := checkEnv(c.file.Env); err != nil {
		return fmt.Errorf("%s [env]: %w", c.Path, err)
	}
	for _, name := range c.Agents() {
		a := c.file.Agents[name]
		errs := []error{names.Check(name), c.checkProgramOf(a), checkEnv(a.Env)}
		if a.Dir != nil {
			_, err := c.absolute(*a.Dir)
			errs = append(errs, err)
		}
		if a.CopilotBin != nil {
			_, err := c.nameOrPath(*a.CopilotBin)
			errs = append(errs, err)
		}
		if a.SleepAfter != nil {
			if _, err := parseDelay(string(*a.SleepAfter)); err != nil {
				errs = append(errs, fmt.Errorf("sleep_after: %w", err))
			}
		}
		if err := errors.Join(errs...); err != nil {
			return fmt.Errorf("%s [agents.%s]: %w", c.Path, name, err)
		}
	}
	return nil
}

// checkProgramOf checks a table's program and args. If it names none, the agent may have
// been given any of the user's with --program, and its start checks them again.
func (c *Config) checkProgramOf(a agentFile) error {
	if a.Program == nil {
		err := checkArgs(c.program(), a.Args)
		suits := func(kind Program) bool {
			return checkArgs(kind, a.Args) == nil && (kind == registry.Default || c.uses(kind))
		}
		if err != nil && slices.ContainsFunc(registry.Kinds(), suits) {
			return nil
		}
		return err
	}
	kind, err := registry.ParseKind(*a.Program)
	if err != nil {
		return fmt.Errorf("program: %w", err)
	}
	return checkArgs(kind, a.Args)
}

func checkEnv(env map[string]string) error {
	for key, value := range env {
		if key == "" || strings.ContainsAny(key, "=\x00") || strings.Contains(value, "\x00") {
			return fmt.Errorf("%q cannot be a variable; remove any = from its name and any NUL", key)
		}
	}
	return nil
}
