package supervisor

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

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
