package fleet

import (
	"slices"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
)

// Holder is a live process that has a session open.
type Holder struct {
	api.Holder
	ID proc.ID
	// Detached is as for an Outsider.
	Detached bool
}

// Use is who has a session open, and which of its locks mean nothing.
type Use struct {
	Holders []Holder
	Stale   []program.StaleLock
}

// HolderIndex answers who has a session open, from a snapshot of Scope.Everyone.
// Locks alone cannot: a program may show a session that it has not locked.
type HolderIndex struct {
	running program.Running
	// byPID has every working program, and showing has them by session.
	byPID   map[int]Holder
	showing map[sessionKey][]Holder
}

type sessionKey struct {
	home Home
	id   string
}

// Holders indexes the snapshot.
func (snap *Snapshot) Holders() *HolderIndex {
	x := &HolderIndex{program.Running{ByPID: map[int]*program.Instance{}}, map[int]Holder{}, map[sessionKey][]Holder{}}
	for _, a := range snap.Agents {
		for _, s := range a.Stacks {
			x.add(s, a.Name, false)
		}
	}
	for _, o := range snap.Outside {
		x.add(o.Stack, "", o.Detached)
	}
	return x
}

func (x *HolderIndex) add(s *Stack, agent string, detached bool) {
	inner := s.Inner()
	h := Holder{api.Holder{PID: inner.PID, Program: s.Label, Agent: agent, Evidence: s.Shown.Evidence}, inner.ID, detached}
	x.byPID[inner.PID], x.running.ByPID[inner.PID] = h, &s.Instance
	key := sessionKey{s.Home, s.Shown.Session}
	if key.id == "" {
		key.id, h.Evidence = inner.StartedOn, "its argv names the session"
	}
	x.showing[key] = append(x.showing[key], h)
	if !s.Interactive {
		x.running.Servers = append(x.running.Servers, &s.Instance)
	}
}

// Of returns the use of one session.
func (x *HolderIndex) Of(home Home, session string) (Use, error) {
	use := Use{Holders: slices.Clone(x.showing[sessionKey{home, session}])}
	isHolder := func(pid int) bool {
		return slices.ContainsFunc(use.Holders, func(h Holder) bool { return h.PID == pid })
	}
	running := x.running
	for _, h := range use.Holders {
		running.Holding = append(running.Holding, h.PID)
	}
	claims, stale, err := home.Sessions().Claims(session, running)
	for _, claim := range claims {
		if isHolder(claim.PID) {
			continue
		}
		h := x.byPID[claim.PID]
		if h.ID != claim.ID {
			h = Holder{ID: claim.ID}
		}
		h.PID, h.Program, h.Evidence = claim.PID, claim.Label, claim.Evidence
		use.Holders = append(use.Holders, h)
	}
	use.Stale = slices.DeleteFunc(stale, func(lock program.StaleLock) bool { return isHolder(lock.PID) })
	return use, err
}

// UseOf looks at the whole machine for the use of one session, without asking tmux.
func UseOf(home Home, session string, aliases ...string) (Use, error) {
	if session == "" {
		return Use{}, nil
	}
	table, err := proc.Read()
	if err != nil {
		return Use{}, err
	}
	snap := &Snapshot{Table: table}
	index := NewProcessIndex(table, proc.Local, nil)
	index.aliases = map[program.Kind][]string{home.Kind: aliases}
	index.Survey(snap, home)
	return snap.Holders().Of(home, session)
}
