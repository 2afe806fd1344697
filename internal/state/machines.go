package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"ca/internal/files"
)

// Away is the fence on an agent that has left for another machine, or is leaving.
type Away struct {
	// To is that machine's name for people, and Machine is its ID.
	To      string `json:"to"`
	Machine string `json:"machine_id"`
	// IsKnown is true if this machine's config has it under that name.
	IsKnown bool `json:"known,omitempty"`
	// Ticket tells this move from every other. The other machine takes it once, or refuses
	// it for good, and only then is the fence settled or lifted.
	Ticket  string `json:"ticket"`
	Arrived bool   `json:"arrived,omitempty"`
	// WasRunning is true if it is to be started there.
	WasRunning bool `json:"was_running,omitempty"`
	// Drain is the mark that it had, and gets back if the move is given up.
	Drain *Drain `json:"drain,omitempty"`
	// Session and Size are those of the transcript that it left behind.
	Session string `json:"session,omitempty"`
	Size    int64  `json:"size,omitempty"`
}

// ID returns what tells this fleet from every other. The first call makes it.
func (d Dir) ID() (string, error) {
	path := string(d) + "/machine-id"
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return "", err
	}
	// A link is made whole or not at all, and only once.
	if err := os.Symlink(rand.Text(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return os.Readlink(path)
}

// Fate is what has become of a move's ticket on its target, for good.
type Fate string

// The fates.
const (
	Taken   Fate = "taken"
	Refused Fate = "refused"
)

func (d Dir) ticketPath(ticket string) string { return fmt.Sprintf("%s/tickets/%x", d, ticket) }

// SealTicket stores a ticket's fate.
func (d Dir) SealTicket(ticket string, fate Fate) error {
	return files.Write(d.ticketPath(ticket), []byte(fate))
}

// FateOf returns "" for a ticket that has not been sealed.
func (d Dir) FateOf(ticket string) (Fate, error) {
	data, err := files.Read(d.ticketPath(ticket), 100)
	if files.Missing(err) {
		return "", nil
	}
	return Fate(data), err
}

// Imports returns the folder in which archives are unpacked and checked.
func (d Dir) Imports() string { return string(d) + "/imports" }

// Peer is what is remembered of another machine. It is a cache, and is written without a lock.
type Peer struct {
	header
	// Route changes with the way that it is reached, which voids the rest.
	Route  string      `json:"route"`
	Agents []PeerAgent `json:"agents"`
	// Failures counts the tries that have failed in a row, Trouble is why the last did, and
	// Retry is when the next is due. Refused is true if only the user can mend it.
	Failures int       `json:"failures,omitempty"`
	Trouble  string    `json:"trouble,omitempty"`
	Retry    time.Time `json:"retry,omitzero"`
	Refused  bool      `json:"refused,omitempty"`
}

// PeerAgent is an agent as it was last listed.
type PeerAgent struct {
	Name      string `json:"name"`
	Program   string `json:"program"`
	Pin       string `json:"pin"`
	Workspace string `json:"workspace"`
}

func (*Peer) format() int { return 1 }

// PeerDir returns the folder for what is remembered of machines, and for the sockets of shared ssh connections.
func (d Dir) PeerDir() string { return string(d) + "/machines" }

// Peer loads what is remembered of a machine. A file that cannot be used is empty.
func (d Dir) Peer(name string) (p Peer) {
	_ = loadOrEmpty(d.PeerDir()+"/"+name+".json", &p)
	return p
}

// SavePeer stores what is remembered of a machine.
func (d Dir) SavePeer(name string, p Peer) error {
	return saveWith(files.WriteCache, d.PeerDir()+"/"+name+".json", &p)
}
