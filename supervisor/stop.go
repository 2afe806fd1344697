package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"ca/internal/fault"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/host"
	"ca/tmux"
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

// end ends the agent's Copilots, and returns once they and their MCP servers
// are gone. how is SIGTERM, or host.Hold to keep a host's pane open. Ctrl+C
// does not cut it short.
func (s *Supervisor) end(ctx context.Context, a *fleet.Agent, how syscall.Signal, evidence string) error {
	table, err := proc.Read()
	if err != nil {
		return err
	}
	signaller := s.signaller(a, a.Session(), evidence)
	var errs []error
	for _, d := range a.Duplicates() {
		errs = append(errs, s.endStack(signaller, d, table))
	}
	if a.Host != nil {
		// The host does the work, so that it does not take it for a crash.
		errs = append(errs, signaller.Send(how, a.Host.ID))
		for deadline := time.Now().Add(host.Grace + 5*time.Second); a.Host.Alive() && time.Now().Before(deadline); {
			if run := s.fleet.State.Run(a.Name); how == host.Hold && run.Host == a.Host.ID && run.Phase == state.Stopped {
				break
			}
			time.Sleep(15 * time.Millisecond)
		}
		if how != host.Hold {
			errs = append(errs, signaller.End(host.ServerGrace, []proc.ID{a.Host.ID}, nil))
			s.closePane(context.WithoutCancel(ctx), a.Host.ID)
		}
	}
	if a.Live != nil {
		errs = append(errs, s.endStack(signaller, a.Live, table))
	}
	return errors.Join(errs...)
}

// endStack ends a stack from the innermost, which shuts down cleanly and takes
// the others with it. table is from before any signal.
func (s *Supervisor) endStack(signaller journal.Signaller, stack *fleet.Stack, table *proc.Table) error {
	own, above := stack.Servers(table)
	rest := slices.Concat(own, above)
	// Shells are there only if the user chose to lose them.
	for _, shell := range stack.Shells {
		rest = append(rest, shell.ID)
		for _, p := range table.Descendants(shell.PID) {
			if p.Session == shell.Session {
				rest = append(rest, p.ID)
			}
		}
	}
	grace := host.Grace
	if stack.Inner().Stopped {
		// Once it runs again it stops at its first touch of the terminal.
		grace = 2 * time.Second
	}
	if err := signaller.End(grace, []proc.ID{stack.Inner().ID}, stack.Above()); err != nil {
		return err
	}
	errs := []error{signaller.End(host.ServerGrace, rest, nil)}
	sessions := []string{stack.Shown.Session}
	for _, other := range stack.Others {
		sessions = append(sessions, other.Session)
	}
	for _, session := range sessions {
		for _, m := range stack.Members {
			if lock := s.fleet.Home.LockOf(session, m.PID); files.Exists(lock.Path) && !lock.Held() {
				errs = append(errs, s.unlock(signaller.Agent, session, fleet.StaleLock{Lock: lock, Evidence: "its process was ended"}))
			}
		}
	}
	return errors.Join(errs...)
}

func (s *Supervisor) unlock(agent, session string, lock fleet.StaleLock) error {
	s.fleet.Journal.Add(journal.Entry{Agent: agent, Kind: journal.Unlock, Session: session, PID: lock.PID, Evidence: lock.Evidence})
	return lock.Remove()
}

// closePane closes the pane that has that process, if nothing else runs there.
func (s *Supervisor) closePane(ctx context.Context, root proc.ID) {
	for attempt := range 5 {
		// A shell's prompt runs commands of its own for a moment, and tmux
		// takes one to notice that a pane's process has died.
		time.Sleep(time.Duration(attempt) * 50 * time.Millisecond)
		panes, _ := s.fleet.Tmux.Panes(ctx)
		table, err := proc.Read()
		i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.PID == root.PID })
		if err != nil || i < 0 {
			return
		}
		if vacant(panes[i], table) && (panes[i].Dead || table.Has(root)) {
			_ = s.fleet.Tmux.KillPane(ctx, panes[i].ID)
			proc.Wait([]proc.ID{root}, time.Second)
			return
		}
	}
}
