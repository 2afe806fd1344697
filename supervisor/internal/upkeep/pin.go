package upkeep

import (
	"cmp"
	"context"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
)

// Pin sets an agent's pin to the session with that id or unique prefix.
func (u *Upkeep) Pin(ctx context.Context, name, prefix string) error {
	return u.WithExistingAgent(ctx, name, func(a *fleet.Agent) error {
		session, err := core.Claimable(a, prefix)
		err = cmp.Or(core.CheckHere(a), err)
		if err != nil {
			return err
		}
		return u.pinByHand(a, session)
	})
}

func (u *Upkeep) pinByHand(a *fleet.Agent, session string) error {
	if shown := a.SessionInPane(); shown != "" && shown != session {
		return api.Errorf(api.ExitBusy, "%s is showing session %s, and its pin follows the screen; %s first, or use /resume in %s",
			a.Name, shown, advice.CA("stop", a.Name), a.Home.Name)
	}
	if err := u.SetPin(a, session, "set by `ca pin`"); err != nil {
		return err
	}
	if a.Running() {
		return u.AdoptIfSettled(a)
	}
	if r := a.Record; r.Drain != nil {
		r.Drain = &state.Drain{At: r.Drain.At, Session: session}
		if err := u.SaveRecord(a, r); err != nil {
			return err
		}
	}
	if err := u.CloseRun(a); err != nil {
		return err
	}
	_, err := u.SettlePlace(a)
	return err
}
