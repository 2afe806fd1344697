package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/terminate"
)

// lockPatience is how long a sweep waits for a launch or another sweep.
const lockPatience = 45 * time.Second

// fixAgent makes one fix at a time, each on a fresh look, until there is none
// left to try. One fix can uncover the next, as a kill leaves a dead lock.
func (s *Supervisor) fixAgent(ctx context.Context, name string, found []Finding, sweep Sweep) []Finding {
	if slices.ContainsFunc(found, func(f Finding) bool { return sweep.fixes(f) && f.Fix.Op == diagnose.Replace }) {
		s.unlockKeychain(ctx)
	}
	waitCtx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	unlock, err := s.locks.Agent(waitCtx, name)
	if err != nil {
		return giveUp(found, err)
	}
	defer unlock()
	var tried []Finding
	isTried := func(f Finding) bool {
		return slices.ContainsFunc(tried, func(t Finding) bool { return t.Key() == f.Key() })
	}
	// Damage takes long to find, and no fix changes it.
	damage := slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return f.Kind != diagnose.Damaged })
	for {
		snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: []string{name}, WithScreens: true, Everyone: true})
		if err == nil {
			err = snap.TmuxErr
		}
		if err != nil {
			return append(tried, giveUp(slices.DeleteFunc(found, isTried), err)...)
		}
		a := &snap.Agents[0]
		found = diagnose.Agent(snap, a, s.newExaminer(snap).facts(a), time.Now())
		found = append(slices.DeleteFunc(found, isTried), damage...)
		i := slices.IndexFunc(found, sweep.fixes)
		if i < 0 {
			if sweep.only == nil {
				s.adoptQuietly(a)
			}
			return append(tried, found...)
		}
		tried = append(tried, s.fix(ctx, a, snap.Table, found[i], sweep.Force))
	}
}

// giveUp marks the fixes that could not even be tried.
func giveUp(found []Finding, err error) []Finding {
	for i := range found {
		switch f := &found[i]; {
		case f.Fix.Op == diagnose.None:
		case errors.Is(err, context.DeadlineExceeded):
			f.Outcome, f.Action = api.Deferred, f.Action+": not yet, since "+err.Error()
		default:
			f.Outcome, f.Action = api.Failed, f.Action+": "+err.Error()
		}
	}
	return found
}

func (s *Supervisor) fix(ctx context.Context, a *fleet.Agent, table *proc.Table, f Finding, force bool) Finding {
	evidence := "doctor found " + string(f.Kind) + ": " + f.Evidence
	ender := s.ender(a, f.Session, evidence)
	var err error
	switch f.Fix.Op {
	case diagnose.SetPin:
		_, err = s.settle(a)
	case diagnose.Reap:
		err = ender.Superseded(f.Fix.Stack.Instance, table)
	case diagnose.Replace:
		r := s.replacementFor(state.Request{Force: force}, Launch{})
		r.quiet = true
		p := r.passage(ctx)
		p.verb, p.evidence, p.act = "Fix", evidence, policy.Fix
		err = s.passGateLocked(ctx, a, p, nil)
	case diagnose.EndStack:
		err = s.passGateLocked(ctx, a, passage{verb: "Fix", evidence: evidence, act: policy.Fix, force: force, only: f.Fix.Stack}, nil)
	case diagnose.EndProcesses:
		err = ender.End(terminate.ServerGrace, f.Fix.Targets, nil)
	case diagnose.Unlock:
		err = ender.Unlock(a.Home.Sessions(), f.Fix.Lock)
	}
	busy, isBusy := errors.AsType[*api.BusyError](err)
	switch code := api.CodeOf(err); {
	case err == nil:
		f.Outcome, f.Fix.Wait = api.Fixed, ""
	case isBusy:
		f.Outcome, f.Action = api.Deferred, f.Action+": not yet, since "+busy.Blockers.String()
	case code == api.ExitHeld || code == api.ExitBusy:
		f.Outcome, f.Action = api.Deferred, f.Action+": not yet, since "+err.Error()
	default:
		f.Outcome, f.Action = api.Failed, f.Action+": "+err.Error()
	}
	s.fleet.Debug.Note(a.Name, "fix", "%s: %s", f.Kind, f.Outcome)
	return f
}

// remakeSocket uses tmux's own remedy: a server makes its socket again at SIGUSR1.
func (s *Supervisor) remakeSocket(lost *fleet.LostServer) Finding {
	f := diagnose.LostSocket(lost)
	err := os.MkdirAll(filepath.Dir(lost.Socket), 0o700)
	if err == nil {
		err = terminate.Ender{Journal: s.fleet.Journal, Evidence: "doctor found " + string(f.Kind) + ": " + f.Evidence}.Send(syscall.SIGUSR1, lost.Server)
	}
	if err == nil {
		err = s.fleet.Rejoin(lost)
	}
	f.Outcome = api.Fixed
	if err != nil {
		f.Outcome, f.Action = api.Failed, f.Action+": "+err.Error()
	}
	return f
}
