package supervisor

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/state"
)

// Stop ends each agent, and confirms that everything of it is gone. Without
// force it asks before it costs any work, or leaves the agent running.
func (s *Supervisor) Stop(ctx context.Context, agents []string, force bool) []Outcome {
	return sideBySide(agents, 16, func(name string) (o Outcome) {
		err := s.withAgent(ctx, name, func(a *fleet.Agent) error {
			o = Outcome{Name: name, Result: "stopped", State: string(fleet.Stopped), Session: a.Session(), Workspace: a.Workspace}
			if !a.Running() {
				o.Result = "already stopped"
			}
			return s.stop(ctx, a, force)
		})
		if err != nil {
			return failure(name, err)
		}
		return o
	})
}

func (s *Supervisor) stop(ctx context.Context, a *fleet.Agent, force bool) error {
	if err := s.confirm(a, "Stop", force); err != nil {
		return err
	}
	r, err := s.lastRecord(a)
	if err != nil && !force {
		return err
	}
	if r.Running = false; a.Record.Exists() || a.Running() {
		if err := s.saveRecord(a, r); err != nil {
			s.say("%v; `ca resume` may start %s again", err, a.Name)
		}
	}
	if err := s.end(ctx, a, syscall.SIGTERM, "`ca stop`"); err != nil {
		return err
	}
	if a.Run.Error != "" || !a.Hosted() && a.Live != nil {
		return s.forgetLog(a)
	}
	return nil
}

// busy says what ending the agent now would cost, and is "" if nothing.
func busy(a *fleet.Agent) string {
	if a.Live == nil {
		return ""
	}
	if reason := a.Live.Busy(); reason != "" {
		return reason
	}
	if a.Session() == "" && a.State != fleet.Starting {
		return "it is unclear which session is on screen: " + a.Live.Shown.Evidence
	}
	for _, d := range a.Duplicates() {
		if reason := d.Busy(); reason != "" {
			return fmt.Sprintf("it has a second Copilot, pid %d, and %s", d.Inner().PID, reason)
		}
	}
	return ""
}

func (s *Supervisor) confirm(a *fleet.Agent, verb string, force bool) error {
	reason := busy(a)
	if force || reason == "" || s.user.Ask != nil && s.user.Ask(fmt.Sprintf("%s is busy: %s. %s it anyway?", a.Name, reason, verb)) {
		return nil
	}
	return fault.New(fault.Busy, "%s was left running: %s; try again later, or add --force", a.Name, reason)
}

// lastRecord pins the session on screen, and returns the record that the agent
// should have once its Copilot is gone.
func (s *Supervisor) lastRecord(a *fleet.Agent) (state.Record, error) {
	if a.Live == nil {
		if a.PinErr != nil || a.Running() {
			return a.Record, nil
		}
		return a.Record, s.settlePin(a)
	}
	r := s.describe(a)
	r.Spared = nil
	for i := range a.Stacks {
		if other := &a.Stacks[i]; other != a.Live && !slices.Contains(a.Duplicates(), other) {
			r.Spared = append(r.Spared, other.Inner().ID)
			s.say("%s: leaving the other Copilot in pane %s (pid %d) alone", a.Name, other.Pane.ID, other.Inner().PID)
		}
	}
	// A start that has not come up yet has not earned the pin.
	if !pinIsOff(a, s.fleet.Home) || a.State == fleet.Starting && a.Hosted() {
		return r, nil
	}
	return r, s.setPin(a, a.Session(), a.Live.Shown.Evidence)
}
