package configs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/duration"
	"ca/internal/program/registry"
)

// key is a setting that any layer may give, as text.
type key struct {
	name string
	// of is the one program that it concerns, or "".
	of Program
	// legacy are its names in the shell launcher, the stronger first.
	legacy     []string
	mayBeEmpty bool
	fallback   func(*Config) string
	// check returns a value in its plain form, which is how the settings keep it.
	check func(*Config, string) (string, error)
}

func (k key) variables() []string {
	short := strings.ReplaceAll(strings.TrimPrefix(k.name, "programs."), ".", "_")
	return append([]string{"CA_" + strings.ToUpper(short)}, k.legacy...)
}

const (
	baseKey        = "workspace_base"
	programKey     = "program"
	allowAllKey    = "allow_all"
	remoteKey      = "remote"
	sleepKey       = "sleep_after"
	taskTimeoutKey = "task_wait_timeout_seconds"
)

// keys returns every key, in the order of `ca config`.
func keys() []key {
	const copilot = registry.Default
	legacyBases := []string{"COPILOT_WORKSPACE_BASE", "WORKSPACE_BASE"}
	all := []key{
		{name: baseKey, legacy: legacyBases, fallback: baseOf(copilot), check: (*Config).absolute},
		{name: "dir_prefix", legacy: []string{"AGENT_DIR_PREFIX"}, mayBeEmpty: true, fallback: always("agent-"), check: checkPrefix},
		{name: programKey, fallback: always(string(copilot)), check: checkProgram},
		binKey(copilot),
		argsKey(copilot),
		{name: allowAllKey, legacy: []string{"ALLOW_ALL"}, fallback: always("false"), check: checkSwitch},
		{name: remoteKey, of: copilot, fallback: always("false"), check: checkSwitch},
		{name: sleepKey, fallback: always(off), check: checkDelay},
		{name: "tmux_socket", fallback: always("default"), check: (*Config).nameOrPath},
		{name: "session_warn_mb", legacy: []string{"SESSION_WARN_MB"}, fallback: always("300"), check: checkCount},
		{name: "memory_warn_mb", fallback: always("2048"), check: checkCount},
		{name: taskTimeoutKey, of: copilot, legacy: []string{taskTimeoutVariable}, fallback: always("3600"), check: checkCount},
		{name: "mailbox", legacy: []string{"MAILBOX_INTEGRATION"}, fallback: always("false"), check: checkSwitch},
	}
	for _, kind := range registry.Kinds()[1:] {
		all = append(all, binKey(kind), argsKey(kind), launcherBaseKey(kind))
	}
	return all
}

func keyNamed(name string) key {
	all := keys()
	if i := slices.IndexFunc(all, func(k key) bool { return k.name == name }); i >= 0 {
		return all[i]
	}
	return key{}
}

const taskTimeoutVariable = "COPILOT_TASK_WAIT_TIMEOUT_SECONDS"

func always(value string) func(*Config) string { return func(*Config) string { return value } }

func baseOf(kind Program) func(*Config) string {
	return func(c *Config) string { return c.defaultBase(kind) }
}

func (c *Config) nameOrPath(value string) (string, error) {
	value = strings.TrimSpace(value)
	if value != "" && !strings.Contains(value, "/") {
		return value, nil
	}
	return c.absolute(value)
}

func checkPrefix(_ *Config, value string) (string, error) {
	if strings.Contains(value, "/") {
		return "", fmt.Errorf("%q holds a slash; put folders in %s", value, baseKey)
	}
	return value, nil
}

func checkProgram(_ *Config, value string) (string, error) {
	kind, err := registry.ParseKind(value)
	return string(kind), err
}

func checkSwitch(_ *Config, value string) (string, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "yes", "on", "1":
		return "true", nil
	case "false", "no", "off", "0":
		return "false", nil
	}
	return "", fmt.Errorf("%.60q is not a switch; use true or false", value)
}

func checkCount(_ *Config, value string) (string, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31)
	if err != nil {
		return "", fmt.Errorf("%.60q is not a count; use a whole number, 0 or more", value)
	}
	return strconv.FormatUint(n, 10), nil
}

const off = "off"

func checkDelay(_ *Config, value string) (string, error) {
	delay, err := parseDelay(value)
	if delay == 0 {
		return off, err
	}
	return duration.Text(delay), nil
}

// parseDelay returns 0 for a delay that is turned off.
func parseDelay(value string) (time.Duration, error) {
	if slices.Contains([]string{off, "never", "false", "no", ""}, strings.ToLower(strings.TrimSpace(value))) {
		return 0, nil
	}
	delay, err := duration.Parse(value)
	switch {
	case err != nil:
		return 0, fmt.Errorf("cannot read %.60q; %w, or off", value, err)
	case delay > 0 && delay < time.Second:
		return 0, fmt.Errorf("%.60q is too short; give 1s or more, or off", value)
	}
	return delay, nil
}
