package view

import (
	"fmt"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
)

// Hold says what keeps an agent from starting, and what to do about it.
func Hold(h api.Hold) string { return h.Cause + "; " + h.Remedy }

// heldGroup is the agents of one machine that one line stands for.
type heldGroup struct {
	machine string
	first   api.Hold
	agents  []string
}

// Holds gives a line for each distinct hold on the agents.
func Holds(agents []api.Agent) (lines []string) {
	var groups []heldGroup
	for _, a := range agents {
		for _, h := range a.Holds {
			at := slices.IndexFunc(groups, func(g heldGroup) bool { return g.takes(a.Machine, h) })
			if at < 0 {
				at, groups = len(groups), append(groups, heldGroup{machine: a.Machine, first: h})
			}
			groups[at].agents = append(groups[at].agents, a.Name)
		}
	}
	for _, g := range groups {
		line := g.line()
		if api.IsFar(g.machine) {
			line = g.machine + ": " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// summaries are for the kinds that many agents may have at once, each with a cause of its own.
var summaries = map[api.HoldKind]string{
	api.HoldDrain: "%d drained: run %s",
	api.HoldSetup: "%d need their on_create: run %s",
	api.HoldFence: "%d have moved away: see %s",
}

func (g heldGroup) takes(machine string, h api.Hold) bool {
	return machine == g.machine && h.Kind == g.first.Kind && (h.Cause == g.first.Cause || summaries[h.Kind] != "")
}

func (g heldGroup) line() string {
	const mostNamed = 3
	summary := summaries[g.first.Kind]
	if summary == "" || len(g.agents) == 1 {
		return Hold(g.first)
	}
	var command advice.Command
	switch kind := g.first.Kind; {
	case kind == api.HoldFence:
		command = advice.CA("status", g.agents[0])
	case kind == api.HoldSetup:
		command = append(advice.CA("up"), g.agents...)
	case len(g.agents) > mostNamed:
		command = advice.CA("resume")
	default:
		command = append(advice.CA("resume"), g.agents...)
	}
	if api.IsFar(g.machine) {
		command = command.On(g.machine)
	}
	return fmt.Sprintf(summary, len(g.agents), command)
}
