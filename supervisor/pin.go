package supervisor

import (
	"context"
	"fmt"
	"slices"

	"ca/internal/fault"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/program/copilot"
	"ca/internal/state"
)

func (s *Supervisor) setPin(a *fleet.Agent, session, evidence string) error {
	if a.Pin == session {
		return nil
	}
	if err := s.fleet.Pins.SetPin(a.Name, session); err != nil {
		return err
	}
	s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Pin, Session: session, Previous: a.Pin, Evidence: evidence})
	a.Pin, a.PinErr = session, nil
	return nil
}

// pinOf returns the session that a stopped agent last showed. That is its pin,
// unless Copilot moved on and died before anyone could write that down: then
// its log still tells.
func (s *Supervisor) pinOf(a *fleet.Agent) (string, error) {
	if a.PinErr != nil {
		return "", fault.With(fault.Usage, a.PinErr)
	}
	if a.Run.Session != a.Pin || a.Run.Phase == state.Failed {
		return a.Pin, nil
	}
	last := copilot.ReadForeground(a.Run.Log).Session
	// An empty session that is not a move from the pin is a restart's throwaway.
	if last != a.Pin && s.fleet.Home.Has(last) && (s.fleet.Home.EventsSize(last) > 0 || slices.Contains(copilot.Registered(a.Run.Log), a.Pin)) {
		return last, nil
	}
	return a.Pin, nil
}

// settlePin stores what pinOf finds.
func (s *Supervisor) settlePin(a *fleet.Agent) error {
	session, err := s.pinOf(a)
	if err != nil {
		return err
	}
	return s.setPin(a, session, "the last foreground session in "+a.Run.Log)
}

// chooseSession decides which session a stopped agent starts on.
func (s *Supervisor) chooseSession(a *fleet.Agent) (session, why string, err error) {
	if err := s.settlePin(a); err != nil {
		return "", "", err
	}
	if a.Pin == "" {
		return s.fleet.Pins.Choose(a.ForResolver())
	}
	if !s.fleet.Home.Has(a.Pin) {
		s.say("%s's pinned session %s has no folder, so it starts empty; `ca sessions %[1]s` lists the others", a.Name, a.Pin)
	}
	return a.Pin, "its pin", nil
}

// Pin sets an agent's pin to the session with that id or unique prefix.
func (s *Supervisor) Pin(ctx context.Context, name, prefix string) error {
	session, err := s.fleet.Pins.Expand(prefix)
	if err == nil && !s.fleet.Home.Has(session) {
		err = fmt.Errorf("there is no session %s; list the agent's with `ca sessions %s`", session, name)
	}
	if err != nil {
		return fault.With(fault.Usage, err)
	}
	others, _ := s.fleet.Pins.Pinned()
	for _, other := range others {
		if pin, _ := s.fleet.Pins.Pin(other); pin == session && other != name {
			return fault.New(fault.Held, "session %s is %s's pin; give %[2]s another with `ca new %[2]s`, or `ca forget %[2]s`", session, other)
		}
	}
	return s.withAgent(ctx, name, func(a *fleet.Agent) error {
		if shown := a.Session(); shown != "" && shown != session {
			return fault.New(fault.Busy, "%s is showing session %s, and its pin follows the screen; `ca stop %[1]s` first, or use /resume in Copilot", name, shown)
		}
		if err := s.setPin(a, session, "set by `ca pin`"); err != nil || a.Running() {
			return err
		}
		if r := a.Record; r.Drain != nil {
			r.Drain = &state.Drain{At: r.Drain.At, Session: session}
			if err := s.saveRecord(a, r); err != nil {
				return err
			}
		}
		return s.forgetLog(a)
	})
}

// forgetLog keeps a stopped agent's old process log from overruling its pin,
// and an old failure from being shown as its state.
func (s *Supervisor) forgetLog(a *fleet.Agent) error {
	if a.Run.Phase == state.Exited {
		return s.fleet.State.SaveRun(a.Name, state.Run{Host: a.Run.Host, Phase: state.Exited})
	}
	return s.fleet.State.RemoveRun(a.Name)
}

// Forget drops a stopped agent's pin and record, and none of its files.
func (s *Supervisor) Forget(ctx context.Context, name string) error {
	unlock, err := s.fleet.State.LockAgent(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	// A record that cannot be read is one more reason to forget it.
	a, err := s.look(ctx, name)
	if a == nil {
		return err
	}
	if a.Running() {
		return fault.New(fault.Busy, "%s is running; `ca stop %[1]s` first", name)
	}
	s.fleet.Journal.Add(journal.Entry{Agent: name, Kind: journal.Forget, Previous: a.Pin, Evidence: "its workspace was " + a.Workspace})
	if err := s.fleet.State.Forget(name); err != nil {
		return err
	}
	return files.Remove(s.fleet.Pins.PinPath(name))
}
