package core

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
)

// ExistingSession returns the session with that id or unique prefix.
func ExistingSession(a *fleet.Agent, prefix string) (string, error) {
	session, err := a.Home.Pins.Expand(prefix)
	if err == nil && !a.Home.Sessions().Has(session) {
		err = advice.Errorf("there is no session %s; list the agent's with %s", session, advice.CA("sessions", a.Name))
	}
	return session, api.WithCode(api.ExitUsage, err)
}

// Claimable is ExistingSession for one that must be no other agent's pin.
func Claimable(a *fleet.Agent, prefix string) (string, error) {
	session, err := ExistingSession(a, prefix)
	if err != nil {
		return "", err
	}
	return session, CheckUnpinned(a, session)
}

// CheckUnpinned fails for a session that is the pin of any other agent than those excepted.
func CheckUnpinned(a *fleet.Agent, session string, excepted ...string) error {
	pinners, _ := a.Home.Pins.Pinners()
	for _, other := range pinners[session] {
		if other != a.Name && !slices.Contains(excepted, other) {
			return api.Errorf(api.ExitHeld, "session %s is %s's pin; give %s another with %s, or forget it",
				session, other, other, advice.CA("new", other))
		}
	}
	return nil
}

// AwaitUnheld fails with ExitHeld if a process other than the agent's own has a session open, and
// otherwise returns the session's dead locks. A holder whose terminal has just gone is given time to exit.
func (c *Core) AwaitUnheld(ctx context.Context, a *fleet.Agent, home fleet.Home, session string) ([]program.StaleLock, error) {
	isOwn := func(h fleet.Holder) bool {
		// Its host may have started a program since the look.
		p, _ := proc.Lookup(h.PID)
		// A lock that names nobody may be that of what its host runs unrecognised. A start looks again.
		mayBeStranger := h.PID == 0 && a.Stranger != nil && a.Stranger.Alive()
		return slices.Contains(a.OwnProcesses(), h.ID) || a.Hosted() && p.Group == a.Host.PID || mayBeStranger
	}
	var use fleet.Use
	err := c.Clock.Until(ctx, timing.Holder, func() (_ bool, err error) {
		use, err = fleet.UseOf(home, session, filepath.Base(c.Settings(a).Bin))
		use.Holders = slices.DeleteFunc(use.Holders, isOwn)
		return len(use.Holders) == 0 || !use.Holders[0].Detached, err
	})
	if len(use.Holders) == 0 || ctx.Err() != nil {
		return use.Stale, err
	}
	h := use.Holders[0]
	held := fmt.Sprintf("session %s is open in %s: %s", session, h, h.Evidence)
	switch {
	case !h.Detached:
		return nil, api.Errorf(api.ExitHeld, "%s\nclose it there", held)
	case a.Owns(session):
		return nil, api.Errorf(api.ExitHeld, "%s\nits terminal is gone, so end it with %s",
			held, advice.CA("doctor", "--fix", a.Name))
	}
	// The doctor ends only what is an agent's.
	return nil, api.Errorf(api.ExitHeld, "%s\nits terminal is gone, so end it with `kill %d`", held, h.PID)
}
