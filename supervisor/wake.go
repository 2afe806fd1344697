package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
)

// wake has a sleeping agent's host start its program, and returns the agent once that
// is ready or at a dialog. The caller holds the lock.
func (s *Supervisor) wake(ctx context.Context, a *fleet.Agent) (*fleet.Agent, error) {
	last := s.fleet.Recipe(a)
	if s.namesOtherSettings(a, last) {
		// Its host reads the settings as its own launch located them.
		r := s.replacementFor(state.Request{}, Launch{})
		r.quiet = true
		err := s.passGateLocked(ctx, a, r.passage(ctx), nil)
		return r.after, err
	}
	session := cmp.Or(a.Pin, a.Run.Session)
	if err := cmp.Or(s.checkWake(a), fleet.CheckHistory(a.Home, a.Name, session, a.Run)); err != nil {
		return nil, err
	}
	unlock, err := s.lockForStart(ctx, a, a.Home, session)
	if err != nil {
		return nil, err
	}
	defer unlock()
	deadline := time.Now().Add(5 * time.Second)
	answered, err := s.askHost(a, host.Wake, s.ender(a, session, "it is wanted"), deadline)
	if err != nil {
		return nil, err
	}
	// Until the host has acted on a signal, its run file may tell of an earlier refusal.
	for !answered && time.Now().Before(deadline) {
		time.Sleep(15 * time.Millisecond)
		run, _ := s.fleet.State.Run(a.Name)
		answered = !run.At.Equal(a.Run.At)
	}
	after, err := s.await(ctx, a.Name, a.HostPane, false)
	if err != nil {
		return nil, err
	}
	s.sayChanges(a, last, a.Settings(), s.fleet.Recipe(after))
	s.warn(errFellBack(after))
	return after, nil
}

// namesOtherSettings reports whether this command names a config, or has a variable for a flag
// that the agent's last start did not have.
func (s *Supervisor) namesOtherSettings(a *fleet.Agent, last recipe.Recipe) bool {
	return s.fleet.Config.IsNamed() || slices.ContainsFunc(s.fleet.Config.Flags(a.Name, a.Home, program.Surroundings{}), func(f recipe.Flag) bool {
		isOld := slices.ContainsFunc(last.Flags, func(old recipe.Flag) bool { return old.ID == f.ID && old.Origin == f.Origin })
		return f.Source == recipe.Variable && !isOld
	})
}

// checkWake checks what a host needs in order to start its program again.
func (s *Supervisor) checkWake(a *fleet.Agent) error {
	if _, installed := files.Executable(a.Record.Bin, ""); !installed {
		return fmt.Errorf("%s could not wake, since %s is gone; `ca restart %[1]s` starts the %[3]s that is installed", a.Name, a.Record.Bin, a.Home.Name())
	}
	return cmp.Or(s.checkNotMoving(a), s.checkNotReshaping(a.Name), s.checkWorkspace(a))
}
