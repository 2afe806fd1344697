package copilot

import (
	"os"
	"time"
)

// Follower reads a session's events as they are written.
type Follower struct {
	tail  Tail
	limit int
	// last is the id and time of the event that it has read up to.
	last Event
}

// Follow starts at the first event written since the given time, in a log that
// need not exist yet. With text, even very long prompts and replies are read
// whole.
func (h Home) Follow(session string, since time.Time, text bool) *Follower {
	// Copilot's timestamps stop at milliseconds.
	f := &Follower{Tail{path: h.Events(session)}, maxEventLine, Event{Time: since.Truncate(time.Millisecond)}}
	if text {
		f.limit = maxCheckedLine
	}
	f.findPlace()
	return f
}

func (f *Follower) findPlace() {
	f.tail.seekAfter(func(l line) bool {
		e, ok := parseEvent(l)
		return ok && (e.ID != "" && e.ID == f.last.ID || e.Time.Before(f.last.Time))
	})
}

// maxBacklog is the most that a follower without text catches up on. Replaying
// more would cost memory, and announce turns that are long over.
const maxBacklog = 4 << 20

// Next returns the events written since the last call. If the log was
// rewritten or replaced it finds its place again, and says so: events that it
// returned earlier may have been taken back. Skipping a backlog counts as that.
func (f *Follower) Next() (events []Event, rewritten bool) {
	if info, err := os.Stat(f.tail.path); err == nil && f.limit == maxEventLine && info.Size()-f.tail.offset > maxBacklog {
		f.last = Event{Time: time.Now()}
		f.tail.seekEnd()
		return nil, true
	}
	collect := func(l line) {
		if e, ok := parseEvent(l); ok {
			events = append(events, e)
			f.last = Event{ID: e.ID, Time: e.Time}
		}
	}
	if rewritten = f.tail.next(f.limit, collect); rewritten {
		f.findPlace()
		f.tail.next(f.limit, collect)
	}
	return events, rewritten
}
