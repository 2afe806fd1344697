package core

import (
	"path/filepath"
	"reflect"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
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
