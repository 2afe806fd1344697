package supervisor

import (
	"path/filepath"
	"reflect"
	"slices"

	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// What is written down about an agent, under its lock: its record, its pin and,
// while it has no host, its run file.

// describe returns the record of an agent that runs as it does now.
func describe(a *fleet.Agent, f *fleet.Fleet) state.Record {
	r := a.Record
	r.Running, r.Home = true, a.Home.Home()
	if r.Workspace != a.Workspace {
		r.Workspace, r.Real = a.Workspace, files.Real(a.Workspace)
	}
	// A recipe is kept only once it has come up, and is never taken from the argv of a hosted
	// program, which may have rewritten it.
	r.SetRecipe(f.Recipe(a))
	// Nor from a command line that a plugin may have retyped from weeks ago.
	retyped := r.Exists() && isRetyped(a)
	if a.Live != nil && !a.Hosted() && !retyped {
		r.Bin = lastExecutable(a)
		r.SetRecipe(f.GuessRecipe(a))
	}
	return r
}

// isRetyped reports whether an agent shows a session that is not its pin, and
// that only a command line has chosen.
func isRetyped(a *fleet.Agent) bool {
	return a.Live != nil && a.Place().Decision == policy.NotPrompted
}

// lastExecutable returns the one that the agent runs or last ran, or "".
func lastExecutable(a *fleet.Agent) string {
	if a.Live != nil && !a.Hosted() && filepath.IsAbs(a.Live.Members[0].Path) {
		return a.Live.Members[0].Path
	}
	return a.Record.Bin
}

func (s *Supervisor) saveRecord(a *fleet.Agent, r state.Record) error {
	if a.Record.Exists() && reflect.DeepEqual(a.Record, r) {
		return nil
	}
	if err := s.fleet.State.SaveRecord(r); err != nil {
		return err
	}
	a.Record = r
	return nil
}

func (s *Supervisor) saveRun(a *fleet.Agent, run state.Run) error {
	if run.Equal(a.Run) {
		return nil
	}
	if err := s.fleet.State.SaveRun(a.Name, run); err != nil {
		return err
	}
	a.Run = run
	return nil
}

func (s *Supervisor) setPin(a *fleet.Agent, session, evidence string) error {
	if a.Pin == session {
		return nil
	}
	if err := a.Home.Pins.SetPin(a.Name, session); err != nil {
		return err
	}
	s.warn(fleet.PinMoved(s.fleet.State, s.fleet.Journal, journal.Entry{Agent: a.Name, Session: session, Previous: a.Pin, Evidence: evidence}))
	a.Pin, a.PinErr = session, nil
	return nil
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

// settle writes down what the agent would come back to, and returns that.
func (s *Supervisor) settle(a *fleet.Agent) (fleet.Place, error) {
	place := a.Place()
	had := s.fleet.Had(a, place.Session)
	isReal := a.Home.Sessions().Has(place.Session) || a.Live != nil && a.Home.Traits().WritesLate
	if place.Decision == policy.Move && isReal {
		if err := s.setPin(a, place.Session, place.Evidence); err != nil {
			return place, err
		}
	}
	neverRan := a.Live == nil && a.Run.Phase == ""
	if a.Hosted() || neverRan || a.Pin == "" && a.Live == nil {
		return place, nil
	}
	return place, s.saveRun(a, runAt(a, place, had))
}

// needsAdopting reports whether the files of a running agent are out of date.
func (s *Supervisor) needsAdopting(a *fleet.Agent) bool {
	place := a.Place()
	runIsOld := !a.Hosted() && !runAt(a, place, s.fleet.Had(a, place.Session)).Equal(a.Run)
	return runIsOld || a.PinErr != nil || place.Decision == policy.Move || !a.Record.Running || a.Record.Workspace != a.Workspace
}

// adopt brings the files into line with the live program, and leaves it as it is.
func (s *Supervisor) adopt(a *fleet.Agent) error {
	if err := a.CheckHere(); err != nil {
		return err
	}
	if err := s.saveRecord(a, describe(a, s.fleet)); err != nil {
		return err
	}
	if _, err := s.settle(a); err != nil || a.Hosted() {
		return err
	}
	s.rememberFleet("")
	return s.fleet.State.SaveView(a.Name, a.Live.View())
}

// adoptable reports whether there is a program in a shell pane to record, so
// that it comes back on the right session after a crash or a reboot.
func adoptable(a *fleet.Agent) bool {
	filesUsable := a.PinErr == nil && a.RecordErr == nil && a.Record.Drain == nil && a.CheckHere() == nil
	return a.Live != nil && !a.Hosted() && filesUsable && a.Live.Shown.Settled()
}

func (s *Supervisor) adoptIfSettled(a *fleet.Agent) error {
	if !adoptable(a) {
		return nil
	}
	return s.adopt(a)
}

// adoptQuietly is for a command that has other work, which a failure to adopt
// must not stop.
func (s *Supervisor) adoptQuietly(a *fleet.Agent) {
	s.fleet.Debug.Error(a.Name, "adopting", s.adoptIfSettled(a))
}

// lastRecord settles an agent that is about to be ended, and returns the record
// that it should have afterwards.
func (s *Supervisor) lastRecord(a *fleet.Agent) (state.Record, error) {
	r := a.Record
	if a.Live != nil {
		// What tmux knows of the user's visits ends with the pane.
		s.fleet.Unread(a, a.LastTurn(false))
		r = describe(a, s.fleet)
		r.Spared = nil
		for i := range a.Stacks {
			if other := &a.Stacks[i]; !slices.Contains(a.OwnStacks(), other) {
				r.Spared = append(r.Spared, other.Inner().ID)
				s.say("%s: leaving the other %s in pane %s (pid %d) alone", a.Name, a.Home.Name(), other.Pane.ID, other.Inner().PID)
			}
		}
	}
	if a.Live == nil && a.PinErr != nil {
		return r, nil
	}
	_, err := s.settle(a)
	return r, err
}

// recordBeforeEnd is lastRecord for an agent that is to come back. It stores the record
// even if that is unchanged: a start needs to write, and if that fails, better now.
func (s *Supervisor) recordBeforeEnd(a *fleet.Agent) (state.Record, error) {
	r, err := s.lastRecord(a)
	if err != nil {
		return r, err
	}
	return r, s.fleet.State.SaveRecord(r)
}

// closeRun keeps a stopped agent's old process log from overruling its pin, and
// an old failure from being shown as its state.
func (s *Supervisor) closeRun(a *fleet.Agent) error {
	if a.Run.Phase == "" {
		return nil
	}
	run := a.Run.Lasting()
	run.Settings = s.fleet.Had(a, run.Session)
	run.Host, run.Pane, run.Flags, run.Phase = a.Run.Host, a.Run.Pane, a.Run.Flags, state.Stopped
	if a.Run.Phase == state.Exited {
		run.Phase = state.Exited
	}
	return s.saveRun(a, run)
}

// rememberFleet notes the tmux server, and an executable found new enough. Losing
// either only costs a repeated check.
func (s *Supervisor) rememberFleet(checked string) {
	const keep = 8
	f, err := s.fleet.State.Fleet()
	if s.warn(err); err != nil {
		return
	}
	known := checked == "" || slices.Contains(f.Checked, checked)
	if !known {
		f.Checked = append(f.Checked[max(len(f.Checked)-keep, 0):], checked)
	}
	if !known || f.Socket != s.fleet.Tmux.Socket {
		f.Socket = s.fleet.Tmux.Socket
		s.fleet.Debug.Error("", "writing the fleet file", s.fleet.State.SaveFleet(f))
	}
}
