package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/names"
	"ca/internal/render"
)

// Any word that is not a command is taken for an agent's name, so a mistyped command would make an agent.

// reserved are kept for later commands.
var reserved = []string{"remote"}

// isLater is true of a command that came after the first release, so that an agent may have its name.
func isLater(root *cobra.Command, word string) bool {
	return !names.IsTaken(word) && slices.ContainsFunc(root.Commands(), func(sub *cobra.Command) bool { return sub.Name() == word })
}

// launchesNamesake reports whether the arguments launch an agent that is named like a later command:
// its name, and nothing else but a launch's options. It parses them into trial, which is then spent.
func (a *app) launchesNamesake(ctx context.Context, trial *cobra.Command, args []string) bool {
	if trial.ParseFlags(args) != nil {
		return false
	}
	words, _ := splitDash(trial, trial.Flags().Args())
	if len(words) != 1 || !isLater(trial, words[0]) || a.load(ctx) != nil {
		return false
	}
	_, err := a.fleet.Known(words[0])
	return err == nil
}

// habits are what other tools call ca's commands.
var habits = map[string]string{"list": "ls", "ps": "ls", "start": "up", "kill": "stop", "rm": "forget", "logs": "log"}

// meantCommand returns the command that a word is a habit or a slip for, or "".
func meantCommand(root *cobra.Command, word string) string {
	if command, isHabit := habits[strings.ToLower(word)]; isHabit {
		return command
	}
	for _, sub := range root.Commands() {
		if !sub.Hidden && names.OneSlip(word, sub.Name()) {
			return sub.Name()
		}
	}
	return ""
}

// mistypedCommand explains a command line that could not be parsed, if its first
// word was meant for a command.
func (a *app) mistypedCommand(ctx context.Context, cmd *cobra.Command) error {
	words := cmd.Flags().Args()
	if cmd.HasParent() || len(words) == 0 {
		return nil
	}
	meant, typed := meantCommand(cmd, words[0]), render.Clip(words[0], 64)
	if meant == "" && len(words) > 1 && cmd.ArgsLenAtDash() < 0 {
		if second := meantCommand(cmd, words[1]); second != "" {
			return api.Errorf(api.ExitUsage, "the command comes first; did you mean %s?", advice.CA(second, typed))
		}
		return api.Errorf(api.ExitUsage, "%s is not a command, and a launch takes one agent; see %s",
			typed, advice.CA("--help"))
	}
	if meant == "" {
		return nil
	}
	if a.load(ctx) == nil {
		// With an agent of that name and nothing else, it is a launch with a bad option.
		if _, err := a.fleet.Known(words[0]); err == nil && len(words) == 1 {
			return nil
		}
	}
	return api.Errorf(api.ExitUsage, "%s is not a command; did you mean %s? See %s",
		typed, meant, advice.CA(meant, "--help"))
}

// checkNewName keeps a slip such as `ca docter` from making an agent.
func (a *app) checkNewName(cmd *cobra.Command, address string) error {
	name, known, err := a.fleet.Neighbours(address)
	if err != nil {
		return err
	}
	attach := advice.CA("attach", address)
	if slices.Contains(reserved, address) {
		return api.Errorf(api.ExitUsage, "%s is reserved for a later command; an agent of that name is reached with %s",
			name, attach)
	}
	if slices.Contains(known, name) {
		return nil
	}
	meant, isHabit := meantCommand(cmd, address), habits[strings.ToLower(address)] != ""
	if isLater(cmd.Root(), meant) && !isHabit && !a.terminal {
		// A script may have been making an agent of this name, such as blog, all along.
		meant = ""
	}
	if i := slices.IndexFunc(known, func(agent string) bool { return names.OneSlip(name, agent) }); i >= 0 && !isHabit {
		meant = known[i] + address[len(name):]
	}
	question := fmt.Sprintf("%s is close to %s. Make a new agent named %[1]s?", address, meant)
	if meant == "" || !isHabit && a.terminal && a.ask(cmd.Context(), question) {
		return nil
	}
	if _, err := a.fleet.Known(address); errors.Is(err, api.ErrRenamed) {
		return advice.Errorf("%w; to make a new one, run %s", err, attach)
	}
	return api.Errorf(api.ExitUsage, "there is no agent named %s; did you mean %s? To make it, run %s",
		address, advice.CA(meant), attach)
}

// sayIfCommand is for a new name that `ca <name>` will not reach.
func (a *app) sayIfCommand(name string) {
	if names.IsTaken(name) {
		a.say(fmt.Sprintf("%s is also a command's name, so an agent of that name is reached with %s",
			name, advice.CA("attach", name)))
	}
}
