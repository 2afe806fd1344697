// Package journal records what ca did and saw, as JSON Lines.
package journal

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Kind is what an entry is about.
type Kind string

// The kinds of entry.
const (
	Start   Kind = "start"
	Exit    Kind = "exit"
	Crash   Kind = "crash"
	Pin     Kind = "pin"
	Reap    Kind = "reap" // a superseded Copilot was killed
	Signal  Kind = "signal"
	State   Kind = "state"
	Hook    Kind = "hook"
	Unlock  Kind = "unlock" // a dead lock was removed
	Repair  Kind = "repair"
	Drain   Kind = "drain"
	Migrate Kind = "migrate"
	Forget  Kind = "forget"
)

// Entry is one line of the journal.
type Entry struct {
	Time    time.Time `json:"time"`
	Agent   string    `json:"agent"`
	Kind    Kind      `json:"kind"`
	Session string    `json:"session,omitempty"`
	// Previous is the pin that a Pin entry replaced.
	Previous string `json:"previous,omitempty"`
	State    string `json:"state,omitempty"`
	PID      int    `json:"pid,omitempty"`
	Signal   string `json:"signal,omitempty"`
	// Evidence is why.
	Evidence string `json:"evidence,omitempty"`
}

// Journal is the journal in one state folder.
type Journal struct {
	path string
	// maxSize is when the file is rotated. One earlier file is kept.
	maxSize int64
}

// In returns the journal of a state folder.
func In(dir string) Journal { return Journal{dir + "/journal.jsonl", 8 << 20} }

func (j Journal) earlier() string { return j.path + ".1" }

// Add appends an entry. It reports no error, because a full disk must not
// stop an agent from being supervised.
func (j Journal) Add(e Entry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time = e.Time.UTC()
	line, err := json.Marshal(e)
	if err != nil || os.MkdirAll(filepath.Dir(j.path), 0o700) != nil {
		return
	}
	f, err := os.OpenFile(j.path, os.O_RDWR|os.O_APPEND|os.O_CREATE|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	// A write cut short by a full disk must not spoil the next line too.
	last := []byte{'\n'}
	if _, err := f.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	// One write, so that lines from several processes do not mix.
	_, _ = f.Write(append(line, '\n'))
	if info.Size() >= j.maxSize {
		j.rotate()
	}
}

func (j Journal) rotate() {
	lock := flock.New(j.path+".lock", flock.SetPermissions(0o600))
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	defer func() { _ = lock.Unlock() }()
	if info, err := os.Stat(j.path); err == nil && info.Size() >= j.maxSize {
		_ = os.Rename(j.path, j.earlier())
	}
}
