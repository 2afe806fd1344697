package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
	"ca/internal/render"
)

// directive tells the shell what to do with the offers.
type directive = cobra.ShellCompDirective

const noFiles = cobra.ShellCompDirectiveNoFileComp

// many is for commands that take any number of agents.
const many = 1 << 30

// completeAgents offers agents' names for the first arguments. It asks no other machine.
func (a *app) completeAgents(limit int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, directive) {
		var known []string
		if len(args) < limit && a.load(cmd.Context()) == nil {
			known = a.fleet.Remembered()
		}
		return slices.DeleteFunc(known, func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(args, name)
		}), noFiles
	}
}

// completeSessions offers ids, with their titles: those of the agent that is the
// first argument, or if it has none that fit, anyone's.
func (a *app) completeSessions(cmd *cobra.Command, args []string, typed string) (offers []string, _ directive) {
	offer := func(call api.Call[api.None, []api.Session]) {
		sessions, _ := machines.Do(cmd.Context(), a.fleet, call)
		for _, s := range sessions {
			if strings.HasPrefix(s.ID, strings.ToLower(typed)) {
				offers = append(offers, cobra.CompletionWithDesc(s.ID, render.Clip(s.Title, 50)))
			}
		}
	}
	a.routine = true
	if a.load(cmd.Context()) != nil {
		return nil, noFiles
	}
	if len(args) > 0 {
		if _, err := a.fleet.Known(args[0]); err == nil {
			offer(api.SessionsVerb.For(args[0]))
		}
	}
	if len(offers) == 0 {
		offer(api.SessionsStartingVerb.For(typed))
	}
	return offers, noFiles | cobra.ShellCompDirectiveKeepOrder
}

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, noFiles)
}

// inTurn completes each argument with its own function, and none after those.
func inTurn(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, directive) {
		if len(args) >= len(each) {
			return nil, noFiles
		}
		return each[len(args)](cmd, args, typed)
	}
}

// completeRecipients offers agents for a list that has commas between them.
func (a *app) completeRecipients(cmd *cobra.Command, args []string, typed string) ([]string, directive) {
	if len(args) > 0 {
		return nil, noFiles
	}
	last := strings.LastIndex(typed, ",") + 1
	offers, next := a.completeAgents(many)(cmd, strings.Split(typed[:last], ","), typed[last:])
	for i, name := range offers {
		offers[i] = typed[:last] + name
	}
	return offers, next
}

// completePrograms offers the programs that the user has.
func (a *app) completePrograms(cmd *cobra.Command, _ []string, _ string) (offers []string, _ directive) {
	if a.load(cmd.Context()) == nil {
		for _, p := range a.cfg.Programs() {
			offers = append(offers, string(p.Program))
		}
	}
	return offers, noFiles
}

func (a *app) completeMachines(cmd *cobra.Command, _ []string, typed string) (offers []string, _ directive) {
	a.machines = nil
	if a.load(cmd.Context()) == nil {
		for _, name := range a.fleet.Names() {
			offers = append(offers, typed[:strings.LastIndex(typed, ",")+1]+name)
		}
	}
	return offers, noFiles
}
