package journal

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/proc"
)

// Signaller is the way that ca signals processes: each signal is journalled
// with the evidence for it.
type Signaller struct {
	Journal                  Journal
	Agent, Session, Evidence string
}

// Send signals those of the processes that still run, in order.
func (s Signaller) Send(sig syscall.Signal, ids ...proc.ID) error { return s.send(Signal, sig, ids) }

// Reap kills superseded Copilots, which must come outermost first: a parent
// that outlived its child would pass on the bad news, or start another.
// SIGTERM will not do, since they forward it to the live Copilot.
func (s Signaller) Reap(ids ...proc.ID) error {
	for _, id := range ids {
		if err := s.send(Reap, syscall.SIGKILL, []proc.ID{id}); err != nil {
			return err
		}
		proc.Wait([]proc.ID{id}, time.Second)
	}
	return gone(ids)
}

func (s Signaller) send(kind Kind, sig syscall.Signal, ids []proc.ID) error {
	var errs []error
	for _, id := range ids {
		if id.Alive() {
			s.Journal.Add(Entry{Agent: s.Agent, Kind: kind, Session: s.Session, PID: id.PID, Signal: unix.SignalName(sig), Evidence: s.Evidence})
			errs = append(errs, id.Signal(sig))
		}
	}
	return errors.Join(errs...)
}

// End sends SIGTERM to the first processes, and gives them and the rest, which
// should exit with them, the grace period. It kills whatever is left, the rest
// first, and returns once all are gone.
func (s Signaller) End(grace time.Duration, first, rest []proc.ID) error {
	all := slices.Concat(rest, first)
	err := s.Send(syscall.SIGTERM, first...)
	for _, id := range all {
		// A suspended process acts on SIGTERM only once it runs again.
		if p, ok := proc.Lookup(id.PID); ok && p.ID == id && p.Stopped {
			err = errors.Join(err, s.Send(syscall.SIGCONT, id))
		}
	}
	return errors.Join(err, s.Send(syscall.SIGKILL, proc.Wait(all, grace)...), gone(all))
}

func gone(ids []proc.ID) error {
	if left := proc.Wait(ids, 5*time.Second); len(left) > 0 {
		return fmt.Errorf("pids %v outlived SIGKILL; check for a stalled drive", proc.PIDs(left))
	}
	return nil
}
