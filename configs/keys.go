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
	inFile     func(file) (string, bool)
	// set checks and stores a value, and returns it in its plain form.
	set func(*Config, string) (string, error)
}

func (k key) variables() []string {
	short := strings.ReplaceAll(strings.TrimPrefix(k.name, "programs."), ".", "_")
	return append([]string{"CA_" + strings.ToUpper(short)}, k.legacy...)
}

const baseKey = "workspace_base"

func keys() []key {
	all := []key{{
		name: baseKey, legacy: []string{"COPILOT_WORKSPACE_BASE", "WORKSPACE_BASE"}, fallback: func(c *Config) string { return c.defaultBase(registry.Default) },
		inFile: func(f file) (string, bool) { return text(f.WorkspaceBase) },
		set: func(c *Config, v string) (_ string, err error) {
			c.WorkspaceBase, err = c.absolute(v)
			return c.WorkspaceBase, err
		},
	}, {
		name: "dir_prefix", legacy: []string{"AGENT_DIR_PREFIX"}, mayBeEmpty: true, fallback: always("agent-"),
		inFile: func(f file) (string, bool) { return text(f.DirPrefix) },
		set: func(c *Config, v string) (string, error) {
			c.DirPrefix = v
			if strings.Contains(v, "/") {
				return "", fmt.Errorf("%q holds a slash; put folders in %s", v, baseKey)
			}
			return v, nil
		},
	}, {
		name: "program", fallback: always(string(registry.Default)),
		inFile: func(f file) (string, bool) { return text(f.Program) },
		set: func(c *Config, v string) (_ string, err error) {
			c.program, err = registry.ParseKind(v)
			return string(c.program), err
		},
	}, binKey(registry.Default), argsKey(registry.Default), {
		name: allowAllKey, legacy: []string{"ALLOW_ALL"}, fallback: always("false"),
		inFile: func(f file) (string, bool) { return text(f.AllowAll) },
		set:    func(c *Config, v string) (string, error) { return setSwitch(&c.allowAll, v) },
	}, {
		name: remoteKey, of: registry.Default, fallback: always("false"),
		inFile: func(f file) (string, bool) { return text(f.Remote) },
		set:    func(c *Config, v string) (string, error) { return setSwitch(&c.remote, v) },
	}, {
		name: "sleep_after", fallback: always(off),
		inFile: func(f file) (string, bool) { return text(f.SleepAfter) },
		set:    func(c *Config, v string) (string, error) { return setDelay(&c.global.SleepAfter, v) },
	}, {
		name: "tmux_socket", fallback: always("default"),
		inFile: func(f file) (string, bool) { return text(f.TmuxSocket) },
		set: func(c *Config, v string) (_ string, err error) {
			c.TmuxSocket, err = c.nameOrPath(v)
			return c.TmuxSocket, err
		},
	}, {
		name: "session_warn_mb", legacy: []string{"SESSION_WARN_MB"}, fallback: always("300"),
		inFile: func(f file) (string, bool) { return text(f.SessionWarnMB) },
		set:    func(c *Config, v string) (string, error) { return setCount(&c.SessionWarnMB, v) },
	}, {
		name: "memory_warn_mb", fallback: always("2048"),
		inFile: func(f file) (string, bool) { return text(f.MemoryWarnMB) },
		set:    func(c *Config, v string) (string, error) { return setCount(&c.MemoryWarnMB, v) },
	}, {
		name: "task_wait_timeout_seconds", of: registry.Default, legacy: []string{taskTimeoutVariable}, fallback: always("3600"),
		inFile: func(f file) (string, bool) { return text(f.TaskTimeout) },
		set:    func(c *Config, v string) (string, error) { return setCount(&c.taskTimeout, v) },
	}, {
		name: "mailbox", legacy: []string{"MAILBOX_INTEGRATION"}, fallback: always("false"),
		inFile: func(f file) (string, bool) { return text(f.Mailbox) },
		set:    func(c *Config, v string) (string, error) { return setSwitch(&c.global.Mailbox, v) },
	}}
	for _, kind := range registry.Kinds()[1:] {
		all = append(all, binKey(kind), argsKey(kind), launcherBaseKey(kind))
	}
	return all
}

const taskTimeoutVariable = "COPILOT_TASK_WAIT_TIMEOUT_SECONDS"

func always(value string) func(*Config) string { return func(*Config) string { return value } }

func text[T ~string | bool | int](value *T) (string, bool) {
	if value == nil {
		return "", false
	}
	return fmt.Sprint(*value), true
}

func (c *Config) nameOrPath(value string) (string, error) {
	value = strings.TrimSpace(value)
	if value != "" && !strings.Contains(value, "/") {
		return value, nil
	}
	return c.absolute(value)
}

func setSwitch(to *bool, value string) (string, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "yes", "on", "1":
		*to = true
	case "false", "no", "off", "0":
		*to = false
	default:
		return "", fmt.Errorf("%.60q is not a switch; use true or false", value)
	}
	return strconv.FormatBool(*to), nil
}

func setCount(to *int, value string) (string, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31)
	if err != nil {
		return "", fmt.Errorf("%.60q is not a count; use a whole number, 0 or more", value)
	}
	*to = int(n)
	return strconv.Itoa(*to), nil
}

const off = "off"

// setDelay stores 0 for a delay that is turned off.
func setDelay(to *time.Duration, value string) (_ string, err error) {
	if slices.Contains([]string{off, "never", "false", "no", ""}, strings.ToLower(strings.TrimSpace(value))) {
		value = "0"
	}
	*to, err = duration.Parse(value)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read %.60q; %w, or off", value, err)
	case *to == 0:
		return off, nil
	case *to < time.Second:
		return "", fmt.Errorf("%.60q is too short; give 1s or more, or off", value)
	}
	return duration.Text(*to), nil
}
