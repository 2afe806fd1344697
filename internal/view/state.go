// Package view describes agents to people, for the commands and the dashboard.
package view

import (
	"fmt"
	"strings"

	"ca/internal/fleet"
)

// Urgency lists the states, those that need the user first.
var Urgency = []fleet.State{
	fleet.Waiting, fleet.Crashed, fleet.Unknown, fleet.Idle, fleet.Working, fleet.Starting, fleet.Drained, fleet.Stopped,
}

// State gives an agent's state, with its reason if that fits in a column.
func State(a *fleet.Agent) string {
	if len(a.Reason) > 20 {
		return string(a.State)
	}
	return a.Describe()
}

// Summary counts the agents in each state, and names those that are waiting.
func Summary(agents []fleet.Agent) string {
	const mostNamed = 3
	byState := map[fleet.State][]string{}
	for i := range agents {
		byState[agents[i].State] = append(byState[agents[i].State], agents[i].Name)
	}
	var parts []string
	for _, state := range Urgency {
		names := byState[state]
		switch part := fmt.Sprintf("%d %s", len(names), state); {
		case len(names) == 0:
		case state == fleet.Waiting && len(names) <= mostNamed:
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
