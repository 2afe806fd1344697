// Package view draws api values for people. It reads nothing itself.
package view

import (
	"fmt"
	"strings"

	"ca/internal/api"
)

// Urgency lists the states, those that need the user first.
var Urgency = []api.State{api.Waiting, api.Crashed, api.Unknown, api.Idle, api.Working, api.Starting, api.Drained, api.Stopped}

// State gives an agent's state, with its reason if that fits in a column.
func State(a api.Agent) string {
	if len(a.Reason) > 20 {
		return string(a.State)
	}
	return a.State.With(a.Reason)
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

// Summary counts the agents in each state, and names those that are waiting.
func Summary(agents []api.Agent) string {
	const mostNamed = 3
	byState := map[api.State][]string{}
	for _, a := range agents {
		if !needsResume(a) {
			byState[a.State] = append(byState[a.State], a.Name)
		}
	}
	var parts []string
	if down := NeedResume(agents); down > 0 {
		parts = append(parts, fmt.Sprintf("%d down (ca resume)", down))
	}
	for _, state := range Urgency {
		names := byState[state]
		switch part := fmt.Sprintf("%d %s", len(names), state); {
		case len(names) == 0:
		case state == api.Waiting && len(names) <= mostNamed:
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
