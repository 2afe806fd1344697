package view

import (
	"cmp"
	"slices"
	"strings"

	"ca/internal/api"
)

// Standing is an agent's state as a person would put it: one that has failed or has
// news is not just idle.
type Standing string

// The standings that are no state.
const (
	Failed Standing = "failed"
	Unread Standing = "unread"
	// Down is stopped although nobody stopped it.
	Down   Standing = "down"
	Asleep Standing = api.Asleep
)

// urgency lists the standings, those that need the user first.
var urgency = []Standing{
	Standing(api.Waiting), Standing(api.Crashed), Failed, Unread, Down, Standing(api.Unknown),
	Standing(api.Idle), Standing(api.Working), Standing(api.Starting),
	Asleep, Standing(api.Drained), Standing(api.Stopped),
}

// StandingOf sums an agent up. An error stands until the next turn or a stop, and an
// interruption until it has been seen.
func StandingOf(a api.Agent) Standing {
	switch {
	case a.State == api.Waiting || a.State == api.Crashed:
	case a.Outcome == api.TurnError && (a.Unread || a.PID != nil || a.IsAsleep()),
		a.Outcome == api.TurnInterrupted && a.Unread:
		return Failed
	case a.Unread:
		return Unread
	case needsResume(a):
		return Down
	case a.IsAsleep():
		return Asleep
	}
	return Standing(a.State)
}

// Rank is lower for an agent that needs the user sooner.
func Rank(a api.Agent) int { return slices.Index(urgency, StandingOf(a)) }

// SortByRank keeps the order of agents that rank alike.
func SortByRank(agents []api.Agent) {
	slices.SortStableFunc(agents, func(a, b api.Agent) int { return Rank(a) - Rank(b) })
}

// NeedsYou reports whether an agent has something that the user has not dealt with.
func NeedsYou(a api.Agent) bool { return a.State == api.Waiting || a.State == api.Crashed || a.Unread }

// News says in a line why an agent needs the user, or how its last reply began.
func News(a api.Agent) string {
	switch {
	case a.Request != nil && a.Request.Answerable:
		return Gist(a.Request.Text)
	case a.State == api.Waiting || a.State == api.Unknown || a.HasLeft():
		return a.Reason
	case a.State == api.Crashed:
		return "it could not start; see ca status"
	case a.Outcome == api.TurnError:
		return cmp.Or(Gist(string(a.LastError)), "its turn failed")
	case a.Outcome == api.TurnInterrupted:
		return "its turn was interrupted"
	}
	return Gist(string(a.LastReply))
}

// Gist returns the start of a text, for one line. A mark keeps its own lines apart,
// so that two commands do not read as one.
func Gist(text string) string {
	const enough = 1 << 10
	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(text[:min(len(text), enough)], "")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, " · ")
}
