package host

import (
	"slices"
	"time"

	"ca/internal/program"
)

// stashes remembers the sessions that have a draft put aside. A stash shows only
// while its session is on screen, and is in no file.
type stashes struct {
	sessions []string
	// emptied is a session whose box has had no stash and no draft, at emptiedAt.
	emptied   string
	emptiedAt time.Time
}

// switchLag is how far the screen may be ahead of the log at a switch of session.
// Within it, an empty box may be the next session's.
const switchLag = 500 * time.Millisecond

// see takes in the screen, and returns the sessions that have a stash.
func (s *stashes) see(shown program.Shown, screen program.Screen, now time.Time) []string {
	id := shown.Session
	known := slices.Contains(s.sessions, id)
	switch {
	case !shown.Settled() || screen.Stashed || s.emptied != id:
		s.emptied = ""
	case now.Sub(s.emptiedAt) >= switchLag:
		s.sessions, s.emptied, known = slices.DeleteFunc(s.sessions, func(other string) bool { return other == id }), "", false
	}
	switch {
	case !shown.Settled() || !screen.Box:
	case screen.Stashed && !known:
		s.sessions = append(s.sessions, id)
	case known && !screen.Stashed && !screen.Draft && s.emptied == "":
		s.emptied, s.emptiedAt = id, now
	}
	return s.sessions
}
