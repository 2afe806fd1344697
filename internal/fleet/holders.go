package fleet

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/proc"
	"ca/internal/program/copilot"
)

// Holder is a live process that has a session open.
type Holder struct {
	PID     int    `json:"pid"`
	Program string `json:"program"`
	// Agent is the agent in whose pane it runs, or "".
	Agent    string `json:"agent"`
	Evidence string `json:"evidence"`

	ID proc.ID `json:"-"`
	// Detached is as for an Outsider.
	Detached bool `json:"-"`
}

func (h Holder) String() string {
	if h.Agent != "" {
		return fmt.Sprintf("pid %d (%s, agent %s)", h.PID, h.Program, h.Agent)
	}
	return fmt.Sprintf("pid %d (%s)", h.PID, h.Program)
}

// StaleLock is a lock whose pid is dead or is now another process's.
type StaleLock struct {
	copilot.Lock
	Evidence string
}

// Use is who has a session open, and which of its locks mean nothing.
type Use struct {
	Holders []Holder
	Stale   []StaleLock
}

// Users answers who has a session open, from a snapshot of Scope.Everyone.
// Copilot cannot be asked: it takes no lock on a resumed session until the
// first prompt, and its own in-use flag is unreliable.
type Users struct {
	home copilot.Home
	snap *Snapshot
	// byPID has every working Copilot, and showing has them by session.
	byPID   map[int]Holder
	showing map[string][]Holder
	servers []*Copilot
}

// Users indexes a snapshot.
func (f *Fleet) Users(snap *Snapshot) *Users {
	u := &Users{home: f.Home, snap: snap, byPID: map[int]Holder{}, showing: map[string][]Holder{}}
	add := func(s *Stack, agent string, detached bool) {
		c := s.Inner()
		h := Holder{c.PID, program(c), agent, s.Shown.Evidence, c.ID, detached}
		u.byPID[c.PID] = h
		session := s.Shown.Session
		if session == "" && (s.Shown.Changing || c.Foreground.Session == "") {
			session, h.Evidence = c.Command.Session(), "its argv names the session"
		}
		u.showing[session] = append(u.showing[session], h)
		if !c.Interactive() {
			u.servers = append(u.servers, c)
		}
	}
	for i := range snap.Agents {
		for j := range snap.Agents[i].Stacks {
			add(&snap.Agents[i].Stacks[j], snap.Agents[i].Name, false)
		}
	}
	for i := range snap.Outside {
		add(&snap.Outside[i].Stack, "", snap.Outside[i].Detached)
	}
	return u
}

func program(c *Copilot) string {
	name := filepath.Base(c.Program)
	switch flags := c.Flags(); {
	case c.Interactive():
		return name
	case flags.Has("-p", "--prompt"):
		return name + " -p"
	}
	return name + ", serving an SDK client"
}

// Of returns the use of one session.
func (u *Users) Of(session string) (Use, error) {
	use := Use{Holders: slices.Clone(u.showing[session])}
	add := func(h Holder) {
		if !slices.ContainsFunc(use.Holders, func(known Holder) bool { return known.PID == h.PID }) {
			use.Holders = append(use.Holders, h)
		}
	}
	for _, c := range u.servers {
		if copilot.SDKAttached(c.Log, session) {
			h := u.byPID[c.PID]
			h.Evidence = filepath.Base(c.Log) + " says that an SDK client attached to the session"
			add(h)
		}
	}
	locks, err := u.home.Locks(session)
	for _, lock := range locks {
		if slices.ContainsFunc(use.Holders, func(h Holder) bool { return h.PID == lock.PID }) {
			continue
		}
		if h, dead := u.judge(lock); dead != "" {
			use.Stale = append(use.Stale, StaleLock{lock, dead})
		} else {
			add(h)
		}
	}
	return use, err
}

// judge returns a lock's holder, or why it has none. It looks the pid up
// afresh, since the lock may be younger than the snapshot.
func (u *Users) judge(lock copilot.Lock) (h Holder, dead string) {
	p, alive := proc.Lookup(lock.PID)
	argv := proc.Argv(lock.PID)
	h, isCopilot := u.byPID[lock.PID]
	if isCopilot = isCopilot && h.ID == p.ID; !isCopilot {
		h = Holder{PID: lock.PID, Program: "unknown program", ID: p.ID}
		if len(argv) > 0 {
			h.Program = filepath.Base(argv[0])
		}
	}
	h.Evidence = "it holds " + filepath.Base(lock.Path)
	switch {
	case lock.Held():
		return h, ""
	case !alive:
		return h, fmt.Sprintf("pid %d is not running", lock.PID)
	case !lock.MadeSince(p.Started):
		return h, fmt.Sprintf("pid %d is now %s, started after the lock was made", lock.PID, h.Program)
	case isCopilot || u.embedsCopilot(p, argv):
		return h, ""
	}
	return h, fmt.Sprintf("pid %d is now %s, which is not Copilot", lock.PID, h.Program)
}

// embedsCopilot recognises an app that runs Copilot's runtime inside itself.
func (u *Users) embedsCopilot(p proc.Process, argv []string) bool {
	if len(argv) == 0 {
		return proc.Mine(p.PID)
	}
	_, isCopilot := copilot.ParseArgv(argv)
	logs := copilot.Logs{Home: u.home}
	return isCopilot || strings.Contains(strings.ToLower(filepath.Base(argv[0])), "copilot") || logs.Find(p, copilot.Command{}) != ""
}

// HoldersOf looks at the whole machine for the holders of one session, without
// asking tmux.
func HoldersOf(home copilot.Home, session string, aliases ...string) ([]Holder, error) {
	table, err := proc.Read()
	if err != nil {
		return nil, err
	}
	snap := &Snapshot{Table: table}
	NewWorld(Finder{Table: table, Probe: NewProbe(home), Aliases: aliases}, nil).Survey(snap)
	use, err := (&Fleet{Home: home}).Users(snap).Of(session)
	return use.Holders, err
}
