package core

import (
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// runAt returns the run file of an agent that has no host, for a place and the settings that it has there.
func runAt(a *fleet.Agent, place fleet.Place, had recipe.Settings) state.Run {
	run := a.Run
	if live := a.Live; live != nil && (live.Inner().ID != run.Live || live.Inner().Log != run.Log || run.Host.PID != 0) {
		run = run.Lasting()
		run.Live, run.Log, run.Pane, run.Phase = live.Inner().ID, live.Inner().Log, live.Pane.ID, state.Running
	}
	if place.Session != run.Session {
		run.HasHistory = false
	}
	run.Session, run.Dir, run.Evidence, run.Settings = place.Session, place.Dir, fleet.RankName(place.Rank), had
	if a.Live == nil {
		run.HasHistory = run.HasHistory || a.Home.Sessions().Size(place.Session) > 0
	} else if place.Session == a.Session() {
		run.HasHistory = run.HasHistory || a.Live.HasHistory
	}
	return run
}

// SettlePlace writes down what the agent would come back to, and returns that.
func (c *Core) SettlePlace(a *fleet.Agent) (fleet.Place, error) {
	place := a.Place()
	had := c.Had(a, place.Session)
	isReal := a.Home.Sessions().Has(place.Session) || a.Live != nil && a.Home.WritesLate
	if place.Decision == policy.Move && isReal {
		if err := c.SetPin(a, place.Session, place.Evidence); err != nil {
			return place, err
		}
	}
	neverRan := a.Live == nil && a.Run.Phase == ""
	if a.Hosted() || neverRan || a.Pin == "" && a.Live == nil {
		return place, nil
	}
	return place, c.SaveRun(a, runAt(a, place, had))
}

// NeedsAdopting reports whether the files of a running agent are out of date.
func (c *Core) NeedsAdopting(a *fleet.Agent) bool {
	place := a.Place()
	runIsOld := !a.Hosted() && !runAt(a, place, c.Had(a, place.Session)).Equal(a.Run)
	recordIsOld := !a.Record.Running || a.Record.Workspace != a.Workspace
	return runIsOld || recordIsOld || a.PinErr != nil || place.Decision == policy.Move
}

// Adopt brings the files into line with the live program, and leaves it as it is.
func (c *Core) Adopt(a *fleet.Agent) error {
	if err := CheckHere(a); err != nil {
		return err
	}
	if err := c.SaveRecord(a, c.RecordOf(a)); err != nil {
		return err
	}
	if _, err := c.SettlePlace(a); err != nil || a.Hosted() {
		return err
	}
	c.RememberFleet("")
	return c.State.SaveView(a.Name, a.Live.View())
}

// Adoptable reports whether there is a program in a shell pane to record, so
// that it comes back on the right session after a crash or a reboot.
func Adoptable(a *fleet.Agent) bool {
	filesUsable := a.PinErr == nil && a.RecordErr == nil && a.Record.Drain == nil && CheckHere(a) == nil
	return a.Live != nil && !a.Hosted() && filesUsable && a.Live.Shown.Settled()
}

// AdoptIfSettled adopts an agent that is Adoptable.
func (c *Core) AdoptIfSettled(a *fleet.Agent) error {
	if !Adoptable(a) {
		return nil
	}
	return c.Adopt(a)
}

// AdoptQuietly is for a command that has other work, which a failure to adopt
// must not stop.
func (c *Core) AdoptQuietly(a *fleet.Agent) {
	c.Debug.Error(a.Name, "adopting", c.AdoptIfSettled(a))
}
