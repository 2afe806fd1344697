package policy

import "time"

// presence is how long after a key someone who is still attached is taken to be
// looking. A terminal that was left attached overnight has no reader.
const presence = 5 * time.Minute

// SawInPane reports whether the user has seen a turn's ending in its pane. visited is
// when they last came to the pane or sent it a key.
func SawInPane(ended, visited time.Time, attached bool) bool {
	if attached {
		visited = visited.Add(presence)
	}
	return !visited.Before(ended)
}

// reactionTime is how long after a change on screen a person may still act on what
// was there before.
const reactionTime = 2 * time.Second

// MayMeanEarlier reports whether an answer that names no request may be meant for the
// request before the one on screen, which was decided at that time. It is not if an
// earlier `ca answer` decided it, and had finished when this one began.
func MayMeanEarlier(began, decided, lastAnswered time.Time) bool {
	inSequence := lastAnswered.After(decided) && lastAnswered.Before(began)
	return began.Sub(decided) < reactionTime && !inSequence
}
