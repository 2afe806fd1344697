// Package view draws api values for people. It reads nothing itself.
package view

import (
	"fmt"
	"slices"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
)

// State gives an agent's state, with its reason if that fits in a column, or else
// with its news.
func State(a api.Agent) string {
	switch standing := StandingOf(a); {
	case a.Reason == "" && string(standing) != string(a.State):
		return a.State.With(string(standing))
	case a.IsAsleep() && standing != Asleep:
		return a.State.With(a.Reason + ", " + string(standing))
	case len(a.Reason) > 20:
		return string(a.State)
	}
	return a.State.With(a.Reason)
}

// Turn gives how an agent's last turn ended, and whether that is unread.
func Turn(a api.Agent) string {
	if a.Unread {
		return string(a.Outcome) + ", unread"
	}
	return string(a.Outcome)
}

// Memory gives what the agents' programs and hosts take in all, or "" if none runs.
func Memory(agents []api.Agent) string {
	var total uint64
	for _, a := range agents {
		total += a.Memory()
	}
	if total == 0 {
		return ""
	}
	return render.Bytes(total)
}

func needsResume(a api.Agent) bool { return a.State == api.Stopped && a.Reason == api.NeedsResume }

// NeedResume counts the agents that are stopped although nobody stopped them.
func NeedResume(agents []api.Agent) (count int) {
	for _, a := range agents {
		if needsResume(a) {
			count++
		}
	}
	return count
}

// ResumeCommand is the command that brings back the agents that NeedResume counts.
func ResumeCommand(agents []api.Agent) advice.Command {
	if slices.ContainsFunc(agents, func(a api.Agent) bool { return needsResume(a) && api.IsFar(a.Machine) }) {
		return advice.CA("resume", "--machine", "all")
	}
	return advice.CA("resume")
}

// Addressed returns the agents with their addresses for names, as people are shown them.
func Addressed(agents []api.Agent) []api.Agent {
	all := slices.Clone(agents)
	for i, a := range all {
		all[i].Name = a.Address()
	}
	return all
}

// Summary counts the agents by their standing. With names, it names those that are
// waiting or have failed, if they are few.
func Summary(agents []api.Agent, withNames bool) string {
	const mostNamed = 3
	by := map[Standing][]string{}
	for _, a := range agents {
		// One that is down counts as that, whatever its news.
		if !needsResume(a) {
			by[StandingOf(a)] = append(by[StandingOf(a)], a.Name)
		}
	}
	var parts []string
	if down := NeedResume(agents); down > 0 {
		parts = append(parts, fmt.Sprintf("%d %s (%s)", down, Down, render.Shell(ResumeCommand(agents)...)))
	}
	for _, standing := range urgency {
		names, isNamed := by[standing], standing == Standing(api.Waiting) || standing == Failed
		switch part := fmt.Sprintf("%d %s", len(names), standing); {
		case len(names) == 0:
		case withNames && isNamed && len(names) <= mostNamed:
			parts = append(parts, part+" ("+strings.Join(names, " ")+")")
		default:
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return "no agents"
	}
	return strings.Join(parts, ", ")
}

// Folder shortens a path that is on this machine, whose user's folder is home.
func Folder(path, machine, home string) string {
	if api.IsFar(machine) {
		return path
	}
	return render.Tilde(path, home)
}

// AllowHeading stands above Allow, in a column that is there only if some agent has the mark.
const AllowHeading = "ALLOW"

// Allow marks an agent that runs everything unasked.
func Allow(a api.Agent) string {
	if a.AllowsAll() {
		return "all"
	}
	return ""
}

// Recipe gives its parts, a line each, with their sources.
func Recipe(parts []api.RecipePart) string {
	var lines []string
	for _, p := range parts {
		source := strings.TrimSuffix(p.Origin()+"; "+p.Note, "; ")
		lines = append(lines, render.Line(fmt.Sprintf("%s %s (%s)", p.Name, p.Value, source)))
	}
	return strings.Join(lines, "\n")
}
