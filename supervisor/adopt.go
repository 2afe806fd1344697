package supervisor

import (
	"path/filepath"
	"reflect"

	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/program/copilot"
	"ca/internal/state"
)

// describe returns the record of an agent that runs as it does now.
func (s *Supervisor) describe(a *fleet.Agent) state.Record {
	r := a.Record
	if r.Running = true; r.Workspace != a.Workspace {
		r.Workspace, r.Real = a.Workspace, files.Real(a.Workspace)
	}
	if a.Live == nil {
		return r
	}
	if r.Bin = lastCopilot(a); !a.Hosted() {
		r.ConfigFlags = s.fleet.Config.Agent(a.Name).Flags
	}
	r.Flags = a.Live.Inner().Flags().Portable().Minus(copilot.ParseFlags(r.ConfigFlags)).Args()
	return r
}

// lastCopilot returns the executable that the agent runs or last ran, or "".
func lastCopilot(a *fleet.Agent) string {
	if a.Live != nil && !a.Hosted() && filepath.IsAbs(a.Live.Members[0].Program) {
		return a.Live.Members[0].Program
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

// adoptedRun is the run file of a Copilot in a shell pane, which has no host
// to write one.
func adoptedRun(a *fleet.Agent) (run state.Run, changed bool) {
	inner := a.Live.Inner()
	run = state.Run{Live: inner.ID, Log: inner.Log, Session: a.Pin, Phase: state.Running}
	return run, !a.Hosted() && (a.Run.Live != run.Live || a.Run.Log != run.Log || a.Run.Session != run.Session)
}

func (s *Supervisor) needsAdopting(a *fleet.Agent) bool {
	_, runChanged := adoptedRun(a)
	return runChanged || a.PinErr != nil || pinIsOff(a, s.fleet.Home) || !a.Record.Running || a.Record.Workspace != a.Workspace
}

func pinIsOff(a *fleet.Agent, home copilot.Home) bool {
	return a.Session() != "" && a.Session() != a.Pin && home.Has(a.Session())
}

// adopt brings the pin and the record into line with the live Copilot, and
// leaves the Copilot as it is.
func (s *Supervisor) adopt(a *fleet.Agent) error {
	if pinIsOff(a, s.fleet.Home) {
		if err := s.setPin(a, a.Session(), a.Live.Shown.Evidence); err != nil {
			return err
		}
	}
	if err := s.saveRecord(a, s.describe(a)); err != nil {
		return err
	}
	run, changed := adoptedRun(a)
	if !changed {
		return nil
	}
	s.rememberFleet("")
	return s.fleet.State.SaveRun(a.Name, run)
}

// adoptable reports whether there is a Copilot in a shell pane to record, so
// that it comes back on the right session after a crash or a reboot.
func (s *Supervisor) adoptable(a *fleet.Agent) bool {
	return a.Live != nil && !a.Hosted() && a.PinErr == nil && a.RecordErr == nil && a.Record.Drain == nil && a.Live.Shown.Settled() && s.needsAdopting(a)
}

// adoptQuietly is for a command that has other work, which a failure to adopt
// must not stop.
func (s *Supervisor) adoptQuietly(a *fleet.Agent) {
	if s.adoptable(a) {
		_ = s.adopt(a)
	}
}
