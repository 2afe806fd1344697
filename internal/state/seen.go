package state

import (
	"time"

	"ca/internal/files"
)

// Seen is how far the user has kept up with an agent. It is written without a lock,
// since losing a write only shows a result again.
type Seen struct {
	header
	// Result is the id of the latest turn's ending that they have seen.
	Result string `json:"result,omitempty"`
	// Answered is when a `ca answer` last finished.
	Answered time.Time `json:"answered,omitzero"`
}

func (*Seen) format() int { return 1 }

func (d Dir) seenPath(name string) string { return d.RunDir() + "/" + name + ".seen" }

// Seen loads what has been seen of an agent. A file that cannot be used is empty.
func (d Dir) Seen(name string) (s Seen) {
	_ = loadOrEmpty(d.seenPath(name), &s)
	return s
}

// SaveSeen stores what has been seen of an agent.
func (d Dir) SaveSeen(name string, s Seen) error {
	return saveWith(files.WriteCache, d.seenPath(name), &s)
}
