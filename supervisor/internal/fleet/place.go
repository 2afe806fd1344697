package fleet

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/state"
	"ca/resolver"
	"ca/supervisor/internal/policy"
)

// Place is what an agent comes back to: a session, and the folder to run it in.
type Place struct {
	// Session is "" if the agent has never had one. Dir is as it was recorded.
	Session, Dir string
	// Rank and Evidence say why it is that session.
	Rank     program.Rank
	Evidence string
	// Decision is what the screen means for the pin. Unless it is to move,
	// Session is the pin.
	Decision policy.PinDecision
}

// weakRanks are the ranks that a run file names. It leaves out the strong ones,
// as the first release did for all.
var weakRanks = map[program.Rank]string{program.ByArgv: "argv", program.ByLock: "lock"}

// RankName returns a rank as a run file has it.
func RankName(rank program.Rank) string { return weakRanks[rank] }

// PinRank returns the rank of the evidence that set a pin.
func PinRank(pin string, run state.Run) program.Rank {
	for rank, name := range weakRanks {
		if run.Session == pin && run.Evidence == name {
			return rank
		}
	}
	return program.ByOwnWord
}

func (a *Agent) pinFacts() policy.Pin {
	// Without the host's run file, nothing says that it has not moved on since.
	return policy.Pin{Session: a.Pin, Rank: PinRank(a.Pin, a.Run), Hosted: a.Hosted() && a.Run.Host == a.Host.ID}
}

// trace returns what is recorded of the agent's latest process.
func (a *Agent) trace() program.Trace {
	t := program.Trace{Log: a.Run.Log, Dir: a.Run.Dir, Hosted: a.Run.Host.PID != 0}
	t.Reaped = t.Hosted && t.Log != ""
	if a.Run.Evidence == "" {
		t.Session = a.Run.Session
	}
	return t
}

// Place returns what the agent would come back to now. That is its pin, unless
// its program has moved on and nobody has written that down yet. For a program
// that died meanwhile, its log still tells.
func (a *Agent) Place() Place {
	shown, dir := a.lastShown()
	pin := a.pinFacts()
	pin.Unearned = a.HostStarting() && a.State == api.Starting || shown.Rank == program.ByArgv && !a.Home.Sessions().Has(shown.Session)
	place := Place{Session: a.Pin, Rank: pin.Rank, Evidence: "its pin", Decision: pin.Decide(shown)}
	if place.Decision == policy.Move {
		place.Session, place.Rank, place.Evidence = shown.Session, shown.Rank, shown.Evidence
	}
	if place.Session == shown.Session {
		place.Dir, place.Rank = dir, max(place.Rank, shown.Rank)
	}
	if place.Session == a.Run.Session {
		place.Dir = cmp.Or(place.Dir, a.Run.Dir)
	}
	return place
}

func (a *Agent) lastShown() (program.Shown, string) {
	if a.Live != nil {
		return a.Live.Shown, a.Live.Dir
	}
	// If the pin is not what the run file has, someone has chosen it since.
	if a.Run.Log == "" || a.Run.Session != a.Pin || a.Run.Phase == state.Failed {
		return program.Shown{}, ""
	}
	trace := a.trace()
	trace.Session = a.Run.Session
	if a.view.Log == trace.Log {
		trace.Cursor = a.view.Cursor
	}
	if sessions, remembers := a.Home.Sessions().(program.Rememberer); remembers {
		return sessions.LastShown(trace)
	}
	return program.Shown{}, ""
}

// Cwd returns the folder that the agent works in or would come back in. Unlike
// Place, it reads nothing.
func (a *Agent) Cwd() string {
	switch {
	case a.Live != nil && a.Live.Dir == a.Record.Real:
		return a.Workspace
	case a.Live != nil:
		return cmp.Or(a.Live.Dir, a.Workspace)
	case a.Run.Session == a.Pin:
		return a.Relocated(a.Run.Dir)
	}
	return a.Workspace
}

// Relocated returns where a recorded folder is now, after any migration or
// change of workspace. No folder stands for the workspace.
func (a *Agent) Relocated(dir string) string {
	if dir == "" {
		return a.Workspace
	}
	for _, move := range a.Record.Moves {
		if dir == move.From {
			dir = move.To
		}
	}
	for _, root := range slices.Concat([]string{a.Workspace, a.Record.Workspace, a.Record.Real}, a.Record.Former) {
		if rel, inside := files.Under(root, dir); inside && root != "" {
			return filepath.Join(a.Workspace, rel)
		}
	}
	return dir
}

// CheckHistory fails if starting on a session would quietly lose a conversation:
// the run file says that it held one, and now it holds none.
func CheckHistory(home Home, agent, session string, run state.Run) error {
	if session != run.Session || !run.HasHistory || home.Sessions().Size(session) > 0 {
		return nil
	}
	return LostHistory(home, agent, session)
}

// LostHistory is CheckHistory's error.
func LostHistory(home Home, agent, session string) error {
	return advice.Errorf("%s's conversation %s is missing from %s, and would start blank; put it back, or check %s, "+
		"or choose another with %s and `ca pin %[1]s <id>`, or start afresh with %[6]s",
		agent, session, home.DataDir, home.DataVariable, advice.CA("sessions", agent), advice.CA("new", agent))
}

// FolderGone says why an agent does not come back where it was working.
func FolderGone(dir string) string {
	return "the folder that it was working in, " + dir + ", is gone, so it starts in its workspace"
}

// PinMoved writes down that an agent's pin has been set, as the entry says.
func PinMoved(dir state.Dir, j journal.Journal, e journal.Entry) error {
	e.Kind = journal.Pin
	j.Add(e)
	return errors.Join(dir.Remember(e.Agent, state.Past{Session: e.Previous}), dir.Remember(e.Agent, state.Past{Session: e.Session}))
}

// Choose returns the session for an agent that has no pin, and the reason.
func (f *Fleet) Choose(a *Agent, home Home) (session, reason string, err error) {
	described, err := f.forRanking(a)
	if err != nil {
		return "", "", err
	}
	return home.Pins.Choose(described)
}

// Rank lists an agent's sessions, in the order that Choose would take them.
func (f *Fleet) Rank(a *Agent) ([]api.Session, error) {
	described, err := f.forRanking(a)
	if err != nil {
		return nil, err
	}
	return a.Home.Pins.Rank(described)
}

// ForResolver returns what the resolver needs to know of the agent.
func (a *Agent) ForResolver() resolver.Agent {
	former := slices.Concat(a.Record.Former, a.Record.Left)
	if a.Record.Real != "" && a.Record.Workspace == a.Workspace {
		former = append(former, a.Record.Real)
	}
	return resolver.Agent{Name: a.Name, Workspace: a.Workspace, Former: former, Present: []string{a.Pin, a.Session()}}
}

func (f *Fleet) forRanking(a *Agent) (resolver.Agent, error) {
	past, err := resolver.ReadPast(f.State, f.Journal)
	described := a.ForResolver()
	described.Excluded = past.ExcludedFor(a.Name)
	return described, err
}
