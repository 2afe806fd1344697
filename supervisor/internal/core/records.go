package core

import (
	"path/filepath"
	"reflect"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// What is written down about an agent, under its lock: its record, its pin and,
// while it has no host, its run file.

// RecordOf returns the record of an agent that runs as it does now.
func (c *Core) RecordOf(a *fleet.Agent) state.Record {
	r := a.Record
	r.Running, r.Home = true, a.Home.DataDir
	if r.Workspace != a.Workspace {
		r.Workspace, r.Real = a.Workspace, files.Real(a.Workspace)
	}
	// A recipe is kept only once it has come up, and is never taken from the argv of a hosted
	// program, which may have rewritten it.
	r.SetRecipe(c.Recipe(a))
	// Nor from a command line that a plugin may have retyped from weeks ago.
	retyped := r.Exists() && a.IsRetyped()
	if a.Live != nil && !a.Hosted() && !retyped {
		r.Bin = LastExecutable(a)
		r.SetRecipe(c.GuessRecipe(a))
	}
	return r
}

// LastExecutable returns the one that the agent runs or last ran, or "".
func LastExecutable(a *fleet.Agent) string {
	if a.Live != nil && !a.Hosted() && filepath.IsAbs(a.Live.Members[0].Path) {
		return a.Live.Members[0].Path
	}
	return a.Record.Bin
}

// SaveRecord stores an agent's record, if it has changed.
func (c *Core) SaveRecord(a *fleet.Agent, r state.Record) error {
	if a.Record.Exists() && reflect.DeepEqual(a.Record, r) {
		return nil
	}
	if err := c.State.SaveRecord(r); err != nil {
		return err
	}
	a.Record = r
	return nil
}

// SaveRun stores the run file of an agent that has no host, if it has changed.
func (c *Core) SaveRun(a *fleet.Agent, run state.Run) error {
	if run.Equal(a.Run) {
		return nil
	}
	if err := c.State.SaveRun(a.Name, run); err != nil {
		return err
	}
	a.Run = run
	return nil
}

// SetPin pins a session, and journals the evidence for it.
func (c *Core) SetPin(a *fleet.Agent, session, evidence string) error {
	if a.Pin == session {
		return nil
	}
	if err := a.Home.Pins.SetPin(a.Name, session); err != nil {
		return err
	}
	moved := journal.Entry{Agent: a.Name, Session: session, Previous: a.Pin, Evidence: evidence}
	c.User.Warn(fleet.PinMoved(c.State, c.Journal, moved))
	a.Pin, a.PinErr = session, nil
	return nil
}

// LastRecord settles an agent that is about to be ended, and returns the record
// that it should have afterwards.
func (c *Core) LastRecord(a *fleet.Agent) (state.Record, error) {
	r := a.Record
	if a.Live != nil {
		// What tmux knows of the user's visits ends with the pane.
		c.Unread(a, a.LastTurn(false))
		r = c.RecordOf(a)
		r.Spared = nil
		for _, other := range a.Stacks {
			if !slices.Contains(a.OwnStacks(), other) {
				r.Spared = append(r.Spared, other.Inner().ID)
				c.User.Say("%s: leaving the other %s in pane %s (pid %d) alone",
					a.Name, a.Home.Name, other.Pane.ID, other.Inner().PID)
			}
		}
	}
	if a.Live == nil && a.PinErr != nil {
		return r, nil
	}
	_, err := c.SettlePlace(a)
	return r, err
}

// RecordBeforeEnd is LastRecord for an agent that is to come back. It stores the record
// even if that is unchanged: a start needs to write, and if that fails, better now.
func (c *Core) RecordBeforeEnd(a *fleet.Agent) (state.Record, error) {
	r, err := c.LastRecord(a)
	if err != nil {
		return r, err
	}
	return r, c.State.SaveRecord(r)
}

// CloseRun keeps a stopped agent's old process log from overruling its pin, and
// an old failure from being shown as its state.
func (c *Core) CloseRun(a *fleet.Agent) error {
	if a.Run.Phase == "" {
		return nil
	}
	run := a.Run.Lasting()
	run.Settings = c.Had(a, run.Session)
	run.Host, run.Pane, run.Flags, run.Phase = a.Run.Host, a.Run.Pane, a.Run.Flags, state.Stopped
	if a.Run.Phase == state.Exited {
		run.Phase = state.Exited
	}
	return c.SaveRun(a, run)
}

// RememberFleet notes the tmux server, and an executable found new enough. Losing
// either only costs a repeated check.
func (c *Core) RememberFleet(checked string) {
	const keep = 8
	f, err := c.State.Fleet()
	if err != nil {
		c.User.Warn(err)
		return
	}
	known := checked == "" || slices.Contains(f.Checked, checked)
	if !known {
		f.Checked = append(f.Checked[max(len(f.Checked)-keep, 0):], checked)
	}
	if !known || f.Socket != c.Tmux.Socket {
		f.Socket = c.Tmux.Socket
		c.Debug.Error("", "writing the fleet file", c.State.SaveFleet(f))
	}
}

// DropFiles removes an agent's files: the pin first, since only the record leads to a home of the agent's own.
func (c *Core) DropFiles(a *fleet.Agent, renamedTo string) error {
	// A move's source must never hear that an agent which has come here did not.
	for _, ticket := range a.Record.Tickets {
		if err := c.State.SealTicket(ticket, state.Taken); err != nil {
			return err
		}
	}
	if err := files.Remove(a.Home.Pins.PinPath(a.Name)); err != nil {
		return err
	}
	return c.State.Forget(a.Name, renamedTo)
}

// Note adds an entry to the journal.
func (c *Core) Note(kind journal.Kind, agent, session, evidence string) {
	c.Journal.Add(journal.Entry{Agent: agent, Kind: kind, Session: session, Evidence: evidence})
}

// MarkShown is for a command that has shown the user how a turn ended, and that a
// failure to note it must not fail.
func (c *Core) MarkShown(name string, turn program.Turn) {
	c.Debug.Error(name, "marking its result as read", c.MarkRead(name, turn.ID))
}

// MarkCutShort is for a command by which the user may have ended the turn. That is
// no news to them.
func (c *Core) MarkCutShort(a *fleet.Agent) {
	if turn := a.LastTurn(false); turn.Outcome == api.TurnInterrupted {
		c.MarkShown(a.Name, turn)
	}
}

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

// AfterEnd reads and settles the files of an agent whose program has ended. The user may have switched
// session in the moment before the signal.
func (c *Core) AfterEnd(name string) (*fleet.Agent, fleet.Place, error) {
	a := c.Load(name)
	if a.RecordErr != nil {
		return a, fleet.Place{}, a.RecordErr
	}
	place, err := c.SettlePlace(a)
	return a, place, err
}
