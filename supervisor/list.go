package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/resolver"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// The verbs that only look.

// List returns every agent. If tmux does not answer they are all unknown, and
// come with the error. A lost socket is an answer, so it is only pointed out.
func (s *Supervisor) List(ctx context.Context, opts ListOptions) (Listing, error) {
	scope := fleet.Scope{WithRequests: opts.Work}
	if len(opts.Agents) > 0 {
		scope.Names = opts.Agents
	}
	snap, err := s.fleet.Observe(ctx, scope)
	if err != nil {
		return Listing{}, err
	}
	var memory fleet.Memory
	if opts.Memory {
		memory = snap.Memory()
	}
	listing := Listing{Agents: s.rows(snap, memory, opts)}
	incomplete := snap.ListErr
	if snap.Lost != nil {
		incomplete = errors.Join(incomplete, snap.Lost)
	}
	if incomplete != nil {
		listing.Incomplete = incomplete.Error()
	}
	return listing, unlessLost(snap.TmuxErr)
}

// Running returns the agents that run or are starting. It leaves out the one whose
// tool runs this command, since that cannot wait for itself.
func (s *Supervisor) Running(ctx context.Context) (running []string, _ error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{})
	if err != nil {
		return nil, err
	}
	for i := range snap.Agents {
		if a := &snap.Agents[i]; a.Running() && !runsUnder(a, snap.Table) {
			running = append(running, a.Name)
		}
	}
	return running, snap.TmuxErr
}

func unlessLost(err error) error {
	if _, isLost := errors.AsType[*fleet.LostServer](err); isLost {
		return nil
	}
	return err
}

// Status returns one agent, with the evidence for its state. One that cannot be
// seen is unknown, and comes with the error.
func (s *Supervisor) Status(ctx context.Context, name string) (Status, error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: []string{name}, WithScreens: true})
	if err != nil {
		return Status{}, err
	}
	a, memory := &snap.Agents[0], snap.Memory()
	status := Status{
		Agent: s.rows(snap, memory, ListOptions{Titles: true, Work: true})[0], Trees: trees(a, snap.Table, memory),
		Blockers: api.Blockers{}, Processes: []api.Process{}, Others: others(a), Errors: []string{}, KeptAwake: s.keptAwake(ctx, a),
	}
	if after := s.fleet.Config.Agent(name).SleepAfter; after > 0 {
		status.SleepAfter = api.OrNull(duration.Text(after))
	}
	if a.Live != nil {
		status.Blockers = append(status.Blockers, a.Against(policy.Stop)...)
		status.Evidence, status.Busy = a.Live.Shown.Evidence, status.Blockers.String()
	}
	last := *describe(a, s.fleet).Recipe
	status.Recipe, status.Flags = s.recipeParts(a, last), last.Own()
	if a.Live != nil || a.Asleep() {
		status.Flags = last.Restored(s.fleet.Config.Flags(name, a.Home, program.Surroundings{})).Args()
	}
	for i := range a.Stacks {
		for _, m := range a.Stacks[i].Members {
			status.Processes = append(status.Processes, api.Process{PID: m.PID, Role: m.Role, RSS: memory[m.PID], CPU: proc.CPUTime(m.PID).Seconds(), Argv: append([]string{m.Path}, m.Args...)})
		}
	}
	for _, err := range []error{a.PinErr, a.RecordErr} {
		if err != nil {
			status.Errors = append(status.Errors, err.Error())
		}
	}
	if request, isScheduled := s.scheduled(a); isScheduled {
		status.Scheduled = api.OrNull(describeScheduled(request.Request))
	}
	if why := a.Dormant(); why != "" {
		status.Errors = append(status.Errors, why)
	}
	if a.Run.Error != "" {
		status.Errors = append(status.Errors, a.Run.Error)
	}
	return status, unlessLost(a.ObserveErr)
}

// others returns the sessions that an agent has open off screen.
func others(a *fleet.Agent) []Other {
	all := []Other{}
	if a.Live == nil {
		return all
	}
	blockers := a.Live.Verdict.Against(policy.Stop)
	for _, open := range a.Live.Others {
		other := Other{Session: open.Session}
		if i := slices.IndexFunc(blockers, func(b Blocker) bool { return b.Session == open.Session }); i >= 0 {
			other.Busy = blockers[i].Word()
		}
		all = append(all, other)
	}
	return all
}

// Preview returns the text in an agent's pane.
func (s *Supervisor) Preview(ctx context.Context, pane string) (string, error) {
	texts, err := s.fleet.Tmux.Capture(ctx, pane)
	return texts[pane], err
}

// Sessions lists an agent's sessions, in the order that a start with no pin
// would choose them.
func (s *Supervisor) Sessions(name string) ([]api.Session, error) {
	a := s.fleet.Load(name)
	sessions := a.Home.Sessions()
	ranked, err := s.fleet.Rank(&a)
	if sessions.Has(a.Pin) && !slices.ContainsFunc(ranked, func(c resolver.Candidate) bool { return c.ID == a.Pin }) {
		info, _ := sessions.Info(a.Pin)
		ranked = append(ranked, resolver.Candidate{ID: a.Pin, Title: info.Title, Summaries: info.Summaries, Updated: info.Updated, Excluded: "recorded in another folder"})
	}
	all := []api.Session{}
	for _, c := range ranked {
		all = append(all, api.Session{ID: c.ID, Title: c.Title, Summaries: c.Summaries, Updated: c.Updated, Excluded: c.Excluded, Pinned: c.ID == a.Pin, Bytes: sessions.Size(c.ID)})
	}
	return all, err
}

// SessionsStarting returns the ids and titles of sessions whose ids start with a
// prefix, for a shell to complete. Pins come first, and it stops at 200.
func (s *Supervisor) SessionsStarting(prefix string) (found []api.Session) {
	const most = 200
	add := func(home fleet.Home, id string) {
		if len(found) < most && id != "" && strings.HasPrefix(id, strings.ToLower(prefix)) && !slices.ContainsFunc(found, func(s api.Session) bool { return s.ID == id }) {
			info, _ := home.Sessions().Info(id)
			found = append(found, api.Session{ID: id, Title: info.Title})
		}
	}
	agents, _ := s.fleet.Names()
	for _, name := range agents {
		a := s.fleet.Load(name)
		add(a.Home, a.Pin)
	}
	for _, home := range s.fleet.Homes(nil) {
		ids, _ := home.Sessions().List()
		for _, id := range ids {
			add(home, id)
		}
	}
	return found
}

// Who returns the processes that have the session with that id or prefix open.
func (s *Supervisor) Who(ctx context.Context, prefix string) (api.Use, error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Everyone: true})
	if err != nil {
		return api.Use{}, err
	}
	home, session, err := s.findSession(snap, prefix)
	if err != nil {
		return api.Use{}, api.WithCode(api.ExitUsage, err)
	}
	use, err := snap.Holders().Of(home, session)
	who := api.Use{Session: session, Holders: []api.Holder{}, PinnedBy: []string{}, StaleLocks: []int{}}
	for _, h := range use.Holders {
		who.Holders = append(who.Holders, h.Holder)
	}
	for i := range snap.Agents {
		if snap.Agents[i].Pin == session {
			who.PinnedBy = append(who.PinnedBy, snap.Agents[i].Name)
		}
	}
	for _, lock := range use.Stale {
		who.StaleLocks, who.StaleEvidence = append(who.StaleLocks, lock.PID), append(who.StaleEvidence, lock.Evidence)
	}
	return who, err
}

// findSession returns the one session, in any home, that has the id or the prefix.
func (s *Supervisor) findSession(snap *fleet.Snapshot, prefix string) (found fleet.Home, session string, _ error) {
	homes := s.fleet.Homes(snap.Agents)
	for _, home := range homes {
		id, err := home.Pins.Expand(prefix)
		// One that has had no prompt may have no files.
		for i := range snap.Agents {
			if a := &snap.Agents[i]; a.Home == home && prefix != "" && strings.HasPrefix(a.Conversation(), strings.ToLower(prefix)) && errors.Is(err, resolver.ErrNoMatch) {
				id, err = a.Conversation(), nil
			}
		}
		isKnown := home.Sessions().Has(id) || slices.ContainsFunc(snap.Agents, func(a fleet.Agent) bool { return a.Home == home && a.Owns(id) })
		switch {
		case err != nil && !errors.Is(err, resolver.ErrNoMatch):
			return found, "", err
		case isKnown && session != "" && session != id:
			return found, "", fmt.Errorf("both %s and %s start with %.60q; give more of the id", session, id, prefix)
		case isKnown && session == "":
			found, session = home, id
		}
	}
	if session != "" {
		return found, session, nil
	}
	session, err := homes[0].Pins.Expand(prefix)
	return homes[0], session, err
}
