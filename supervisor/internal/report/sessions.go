package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/resolver"
	"ca/supervisor/internal/fleet"
)

// Pinned returns an agent's pin.
func (rp *Report) Pinned(_ context.Context, name string) (api.Pin, error) {
	a := rp.Load(name)
	return api.Pin{Name: name, Pin: api.OrNull(a.Pin)}, api.WithCode(api.ExitUsage, a.PinErr)
}

// Sessions lists an agent's sessions, in the order that a start with no pin
// would choose them.
func (rp *Report) Sessions(_ context.Context, name string) ([]api.Session, error) {
	a := rp.Load(name)
	sessions := a.Home.Sessions()
	ranked, err := rp.Rank(a)
	if sessions.Has(a.Pin) && !slices.ContainsFunc(ranked, func(c api.Session) bool { return c.ID == a.Pin }) {
		info, _ := sessions.Info(a.Pin)
		ranked = append(ranked, api.Session{
			ID: a.Pin, Title: info.Title, Summaries: info.Summaries, Updated: info.Updated,
			Excluded: "recorded in another folder",
		})
	}
	for i, s := range ranked {
		ranked[i].Pinned, ranked[i].Bytes = s.ID == a.Pin, sessions.Size(s.ID)
	}
	return append([]api.Session{}, ranked...), err
}

// SessionsStarting returns the ids and titles of sessions whose ids start with a
// prefix, for a shell to complete. Pins come first, and it stops at 200.
func (rp *Report) SessionsStarting(_ context.Context, prefix string) (found []api.Session, _ error) {
	const most = 200
	add := func(home fleet.Home, id string) {
		isFound := func(s api.Session) bool { return s.ID == id }
		if len(found) < most && startsWith(id, prefix) && !slices.ContainsFunc(found, isFound) {
			info, _ := home.Sessions().Info(id)
			found = append(found, api.Session{ID: id, Title: info.Title})
		}
	}
	agents, _ := rp.Names()
	for _, name := range agents {
		a := rp.Load(name)
		add(a.Home, a.Pin)
	}
	for _, home := range rp.Homes(nil) {
		ids, _ := home.Sessions().List()
		for _, id := range ids {
			add(home, id)
		}
	}
	return found, nil
}

// Who returns the processes that have the session with that id or prefix open.
func (rp *Report) Who(ctx context.Context, prefix string) (api.Use, error) {
	snap, err := rp.Observe(ctx, fleet.Scope{Everyone: true})
	if err != nil {
		return api.Use{}, err
	}
	home, session, err := rp.findSession(snap, prefix)
	if err != nil {
		return api.Use{}, api.WithCode(api.ExitUsage, err)
	}
	use, err := snap.Holders().Of(home, session)
	who := api.Use{Session: session, Holders: []api.Holder{}, PinnedBy: []string{}, StaleLocks: []int{}}
	for _, h := range use.Holders {
		who.Holders = append(who.Holders, h.Holder)
	}
	for _, a := range snap.Agents {
		if a.Pin == session {
			who.PinnedBy = append(who.PinnedBy, a.Name)
		}
	}
	for _, lock := range use.Stale {
		who.StaleLocks, who.StaleEvidence = append(who.StaleLocks, lock.PID), append(who.StaleEvidence, lock.Evidence)
	}
	return who, err
}

// findSession returns the one session, in any home, that has the id or the prefix.
func (rp *Report) findSession(snap *fleet.Snapshot, prefix string) (found fleet.Home, session string, _ error) {
	homes := rp.Homes(snap.Agents)
	for _, home := range homes {
		id, err := home.Pins.Expand(prefix)
		// One that has had no prompt may have no files.
		for _, a := range snap.Agents {
			if a.Home == home && prefix != "" && startsWith(a.Conversation(), prefix) && errors.Is(err, resolver.ErrNoMatch) {
				id, err = a.Conversation(), nil
			}
		}
		owns := func(a *fleet.Agent) bool { return a.Home == home && a.Owns(id) }
		isKnown := home.Sessions().Has(id) || slices.ContainsFunc(snap.Agents, owns)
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

func startsWith(id, prefix string) bool {
	return id != "" && strings.HasPrefix(id, strings.ToLower(prefix))
}
