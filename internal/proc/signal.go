package proc

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// Alive reports whether that very process still runs. When the system will
// not say, as when ca is out of descriptors, it is taken to.
func (id ID) Alive() bool {
	same, err := id.check()
	return same || err != nil
}

func (id ID) check() (bool, error) {
	if id.PID <= 0 {
		return false, nil
	}
	p, err := readOne(id.PID)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESRCH) {
		return false, nil
	}
	return err == nil && !p.dead && p.ID == id, err
}

// Signal sends sig if the pid still names that process. A process that is
// already gone is success.
func (id ID) Signal(sig syscall.Signal) error {
	if id.PID <= 1 {
		return fmt.Errorf("refusing to signal pid %d", id.PID)
	}
	if err := signal(id, sig); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot signal pid %d: %w", id.PID, err)
	}
	return nil
}

// signalByPID leaves a moment between the check and the signal, which only
// a pidfd can close.
func signalByPID(id ID, sig syscall.Signal) error {
	if same, err := id.check(); !same {
		return err
	}
	return syscall.Kill(id.PID, sig)
}

// Wait returns once the processes are gone, or after limit with those left.
func Wait(ids []ID, limit time.Duration) []ID {
	deadline := time.Now().Add(limit)
	left := slices.Clone(ids)
	for {
		left = slices.DeleteFunc(left, func(id ID) bool { return !id.Alive() })
		if len(left) == 0 || !time.Now().Before(deadline) {
			return left
		}
		time.Sleep(15 * time.Millisecond)
	}
}
