package terminate

import (
	"errors"
	"slices"
	"time"

	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program"
)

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
