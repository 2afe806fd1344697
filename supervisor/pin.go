package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// Pinned returns an agent's pin.
func (s *Supervisor) Pinned(name string) (api.Pin, error) {
	a := s.fleet.Load(name)
	return api.Pin{Name: name, Pin: api.OrNull(a.Pin)}, api.WithCode(api.ExitUsage, a.PinErr)
}

// Pin sets an agent's pin to the session with that id or unique prefix.
func (s *Supervisor) Pin(ctx context.Context, name, prefix string) error {
	return s.withAgent(ctx, name, func(a *fleet.Agent) error {
		session, err := claimable(a, prefix)
		if err = cmp.Or(s.checkNotRenamed(a), a.CheckHere(), err); err != nil {
			return err
		}
		return s.pinByHand(a, session)
	})
}

// existingSession returns the session with that id or unique prefix.
func existingSession(a *fleet.Agent, prefix string) (string, error) {
	session, err := a.Home.Pins.Expand(prefix)
	if err == nil && !a.Home.Sessions().Has(session) {
		err = fmt.Errorf("there is no session %s; list the agent's with `ca sessions %s`", session, a.Name)
	}
	return session, api.WithCode(api.ExitUsage, err)
}

// claimable is existingSession for one that must be no other agent's pin.
func claimable(a *fleet.Agent, prefix string) (string, error) {
	session, err := existingSession(a, prefix)
	if err != nil {
		return "", err
	}
	return session, checkUnpinned(a, session)
}

// checkUnpinned fails for a session that is the pin of any other agent than those excepted.
func checkUnpinned(a *fleet.Agent, session string, excepted ...string) error {
	others, _ := a.Home.Pins.Pinned()
	for _, other := range others {
		if pin, _ := a.Home.Pins.Pin(other); pin == session && other != a.Name && !slices.Contains(excepted, other) {
			return api.Errorf(api.ExitHeld, "session %s is %s's pin; give %[2]s another with `ca new %[2]s`, or `ca forget %[2]s`", session, other)
		}
	}
	return nil
}

func (s *Supervisor) pinByHand(a *fleet.Agent, session string) error {
	if shown := a.SessionInPane(); shown != "" && shown != session {
		return api.Errorf(api.ExitBusy, "%s is showing session %s, and its pin follows the screen; `ca stop %[1]s` first, or use /resume in %[3]s", a.Name, shown, a.Home.Name())
	}
	if err := s.setPin(a, session, "set by `ca pin`"); err != nil {
		return err
	}
	if a.Running() {
		return s.adoptIfSettled(a)
	}
	if r := a.Record; r.Drain != nil {
		r.Drain = &state.Drain{At: r.Drain.At, Session: session}
		if err := s.saveRecord(a, r); err != nil {
			return err
		}
	}
	if err := s.closeRun(a); err != nil {
		return err
	}
	_, err := s.settle(a)
	return err
}
