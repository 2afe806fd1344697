// Package terminate is the only code that signals a process. It checks each
// one's identity at the signal, and journals the evidence for it.
package terminate

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program"
)

// Grace is how long a program gets between SIGTERM and SIGKILL, and ServerGrace
// is the same for what it leaves behind.
const (
	Grace       = 10 * time.Second
	ServerGrace = time.Second
)

// Ender signals one agent's processes, for one reason.
type Ender struct {
	Journal                  journal.Journal
	Agent, Session, Evidence string
}

// Send signals those of the processes that still run, in order.
func (e Ender) Send(sig syscall.Signal, ids ...proc.ID) error {
	return e.send(journal.Signal, sig, ids)
}

// Reap kills superseded processes, which must come outermost first: a parent
// that outlived its child would pass on the bad news, or start another.
// SIGTERM will not do, since they forward it to the live one.
func (e Ender) Reap(ids ...proc.ID) error {
	for _, id := range ids {
		if err := e.send(journal.Reap, syscall.SIGKILL, []proc.ID{id}); err != nil {
			return err
		}
		proc.Wait([]proc.ID{id}, time.Second)
	}
	return gone(ids)
}

func (e Ender) send(kind journal.Kind, sig syscall.Signal, ids []proc.ID) error {
	var errs []error
	for _, id := range ids {
		if id.Alive() {
			e.Journal.Add(journal.Entry{Agent: e.Agent, Kind: kind, Session: e.Session, PID: id.PID, Signal: unix.SignalName(sig), Evidence: e.Evidence})
			errs = append(errs, id.Signal(sig))
		}
	}
	return errors.Join(errs...)
}

// End sends SIGTERM to the first processes, and gives them and the rest, which
// should exit with them, the grace period. It kills whatever is left, the rest
// first, and returns once all are gone.
func (e Ender) End(grace time.Duration, first, rest []proc.ID) error {
	all := slices.Concat(rest, first)
	err := e.Send(syscall.SIGTERM, first...)
	for _, id := range all {
		// A suspended process acts on SIGTERM only once it runs again.
		if p, ok := proc.Lookup(id.PID); ok && p.ID == id && p.Stopped {
			err = errors.Join(err, e.Send(syscall.SIGCONT, id))
		}
	}
	return errors.Join(err, e.Send(syscall.SIGKILL, proc.Wait(all, grace)...), gone(all))
}

func gone(ids []proc.ID) error {
	if left := proc.Wait(ids, 5*time.Second); len(left) > 0 {
		return fmt.Errorf("pids %v outlived SIGKILL; check for a stalled drive", proc.PIDs(left))
	}
	return nil
}

// ResumeOwnGroup undoes a Ctrl+Z in a pane that has no shell to do it.
func ResumeOwnGroup() error { return syscall.Kill(0, syscall.SIGCONT) }

// KillChildGroup kills the process group that a child of this process leads.
// The child must not have been waited for, so that the id is still its own.
func KillChildGroup(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) }

// Instance ends a program from its innermost process, which shuts down cleanly
// and takes the others with it. Then it ends what is left of its MCP servers and
// of the shells given. table must be from before any signal.
func (e Ender) Instance(in program.Instance, shells []proc.Process, table *proc.Table) error {
	own, above := in.Servers(table)
	rest := slices.Concat(own, above)
	for _, shell := range shells {
		rest = append(rest, shell.ID)
		for _, p := range table.Descendants(shell.PID) {
			if p.Session == shell.Session {
				rest = append(rest, p.ID)
			}
		}
	}
	grace := Grace
	if in.Inner().Stopped {
		// Once it runs again it stops at its first touch of the terminal.
		grace = 2 * time.Second
	}
	if err := e.End(grace, []proc.ID{in.Inner().ID}, in.Above()); err != nil {
		return err
	}
	return e.End(ServerGrace, rest, nil)
}

// Superseded kills what waits above an instance's live process, and the MCP
// servers of those. It is safe only where no shell would take the terminal back.
func (e Ender) Superseded(in program.Instance, table *proc.Table) error {
	_, servers := in.Servers(table)
	return errors.Join(e.Reap(in.Above()...), e.End(ServerGrace, servers, nil))
}

// Unlock removes dead locks from the ender's session. Only a program.Locker has any.
func (e Ender) Unlock(sessions program.Sessions, locks ...program.StaleLock) (err error) {
	for _, lock := range locks {
		e.Journal.Add(journal.Entry{Agent: e.Agent, Kind: journal.Unlock, Session: e.Session, PID: lock.PID, Evidence: lock.Evidence})
		err = errors.Join(err, sessions.(program.Locker).Unlock(lock))
	}
	return err
}

// UnlockAfter removes the locks that an ended instance left on the sessions.
// While its pid is a zombie that another parent has yet to collect, the next
// start would take such a lock for a live one.
func (e Ender) UnlockAfter(in program.Instance, sessions program.Sessions, ids []string) error {
	locker, leavesLocks := sessions.(program.Locker)
	if !leavesLocks {
		return nil
	}
	var errs []error
	for _, id := range ids {
		for _, m := range in.Members {
			if lock, left := locker.LockLeftBy(m.PID, id); left {
				e.Session = id
				errs = append(errs, e.Unlock(sessions, lock))
			}
		}
	}
	return errors.Join(errs...)
}
