package main

import (
	"context"
	"slices"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
)

// ca also works under the shell launcher's names.
const (
	stackLauncher   = "agent-stack"
	copilotLauncher = "copilot-agent"
)

var launchers = []string{copilotLauncher, "claude-agent", "codex-agent"}

// asLauncher returns the arguments that ca would have been given, had it not been run by
// one of those names.
func (a *app) asLauncher(ctx context.Context, name string, args []string) ([]string, error) {
	usage := name
	if name == stackLauncher {
		if len(args) == 0 || !slices.Contains(launchers, strings.ToLower(args[0])+"-agent") {
			return nil, api.Errorf(api.ExitUsage, "usage: %s <copilot|claude|codex> <agent>", name)
		}
		usage, name, args = name+" "+args[0], strings.ToLower(args[0])+"-agent", args[1:]
	}
	if !slices.Contains(launchers, name) {
		return args, nil
	}
	a.launcherProgram = strings.TrimSuffix(name, "-agent")
	if len(args) == 0 || args[0] == "" {
		return nil, api.Errorf(api.ExitUsage, "usage: %s <agent>", usage)
	}
	switch {
	case name == copilotLauncher && usage == name:
		// It also takes ca's commands. The shell launcher had none, so an agent may be named like one.
		if len(args) > 1 || a.load(ctx) != nil {
			return args, nil
		}
		if _, err := a.fleet.Known(args[0]); err != nil {
			return args, nil //nolint:nilerr // It is a command, or a new agent.
		}
	case strings.HasPrefix(args[0], "-"):
		return nil, api.Errorf(api.ExitUsage, "usage: %s <agent> [<options>] [-- <flags>]; the options are in %s",
			usage, advice.CA("attach", "--help"))
	case name != copilotLauncher:
		args = append([]string{a.launcherProgram + "-" + args[0]}, args[1:]...)
	}
	return append([]string{"attach"}, args...), nil
}
