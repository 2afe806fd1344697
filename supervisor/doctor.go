package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"ca/internal/diagnose"
	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/supervisor/internal/host"
)

// Sweep is one run of the doctor.
type Sweep struct {
	// Agents are those to examine, and none means all.
	Agents []string
	// Fix repairs what is safe. Force lifts only the wait for idleness.
	Fix, Force bool
	// Deep reads every pinned session through for damage.
	Deep bool
	// Seen, if set, is shown the fleet before anything is fixed.
	Seen func(snap *fleet.Snapshot, examined []*fleet.Agent, found []diagnose.Finding)

	// only, if set, limits the fixes to those kinds.
	only []diagnose.Kind
}

// Doctor examines agents, and returns its findings. Without Fix it changes
// nothing.
func (s *Supervisor) Doctor(ctx context.Context, sweep Sweep) ([]diagnose.Finding, error) {
	// Every agent is observed, so that no other's process looks like a stray.
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Everyone: true})
	if err == nil && slices.ContainsFunc(snap.Agents, crowded) {
		// Whether a Copilot may be ended takes a careful look.
		snap, err = s.fleet.Observe(ctx, fleet.Scope{Everyone: true, Careful: true})
	}
	if err != nil {
		return nil, err
	}
	var agents []*fleet.Agent
	for i := range snap.Agents {
		if a := &snap.Agents[i]; len(sweep.Agents) == 0 || slices.Contains(sweep.Agents, a.Name) {
			agents = append(agents, a)
		}
	}
	general := s.examineSetup(ctx, snap, agents)
	found := s.examine(snap, agents, sweep.Deep)
	if sweep.Seen != nil {
		sweep.Seen(snap, agents, slices.Concat(found...))
	}
	// Unknown kills nothing.
	if sweep.Fix && snap.TmuxErr == nil && s.fleet.Elsewhere == "" {
		for i, a := range agents {
			fixable := slices.ContainsFunc(found[i], sweep.fixes)
			if ctx.Err() == nil && (fixable || sweep.only == nil && s.adoptable(a)) {
				found[i] = s.fixAgent(ctx, a.Name, found[i], sweep)
			}
		}
	}
	return append(general, slices.Concat(found...)...), ctx.Err()
}

func crowded(a fleet.Agent) bool {
	return len(a.Stacks) > 1 || a.Live != nil && len(a.Live.Superseded()) > 0
}

func (sweep Sweep) fixes(f diagnose.Finding) bool {
	return f.Fix.Op != diagnose.None && (sweep.only == nil || slices.Contains(sweep.only, f.Kind))
}

// lockPatience is how long a sweep waits for a launch or another sweep.
const lockPatience = 45 * time.Second

// fixAgent makes one fix at a time, each on a fresh look, until there is none
// left to try. One fix can uncover the next, as a kill leaves a dead lock.
func (s *Supervisor) fixAgent(ctx context.Context, name string, found []diagnose.Finding, sweep Sweep) []diagnose.Finding {
	waitCtx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	unlock, err := s.fleet.State.LockAgent(waitCtx, name)
	if err != nil {
		return giveUp(found, err)
	}
	defer unlock()
	var tried []diagnose.Finding
	isTried := func(f diagnose.Finding) bool {
		return slices.ContainsFunc(tried, func(t diagnose.Finding) bool { return t.Key() == f.Key() })
	}
	// Damage takes long to find, and no fix changes it.
	damage := slices.DeleteFunc(slices.Clone(found), func(f diagnose.Finding) bool { return f.Kind != diagnose.Damaged })
	for {
		snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: []string{name}, Careful: true, Everyone: true})
		if err == nil {
			err = snap.TmuxErr
		}
		if err != nil {
			return append(tried, giveUp(slices.DeleteFunc(found, isTried), err)...)
		}
		a := &snap.Agents[0]
		found = diagnose.Agent(snap, a, s.newExaminer(snap).facts(a))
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
func giveUp(found []diagnose.Finding, err error) []diagnose.Finding {
	for i := range found {
		switch f := &found[i]; {
		case f.Fix.Op == diagnose.None:
		case errors.Is(err, context.DeadlineExceeded):
			f.Outcome, f.Action = diagnose.Deferred, f.Action+": not yet, since another ca is working on the agent"
		default:
			f.Outcome, f.Action = diagnose.Failed, f.Action+": "+err.Error()
		}
	}
	return found
}

func (s *Supervisor) fix(ctx context.Context, a *fleet.Agent, table *proc.Table, f diagnose.Finding, force bool) diagnose.Finding {
	if f.Fix.Wait != "" && !force {
		f.Outcome, f.Action = diagnose.Deferred, f.Action+": not yet, since "+f.Fix.Wait
		return f
	}
	evidence := "doctor found " + string(f.Kind) + ": " + f.Evidence
	signaller := s.signaller(a, f.Session, evidence)
	var err error
	switch f.Fix.Op {
	case diagnose.SetPin:
		err = s.setPin(a, f.Session, evidence)
	case diagnose.Reap:
		_, servers := f.Fix.Stack.Servers(table)
		err = errors.Join(signaller.Reap(f.Fix.Targets...), signaller.End(host.ServerGrace, servers, nil))
	case diagnose.Replace:
		_, err = s.replace(ctx, a, Launch{}, evidence, func(p *plan) error {
			p.session, p.why = f.Session, "it was on screen when doctor cleared the stack"
			return s.checkStillIdle(ctx, a, force)
		})
	case diagnose.EndStack:
		err = s.endStack(signaller, f.Fix.Stack, table)
	case diagnose.EndProcesses:
		err = signaller.End(host.ServerGrace, f.Fix.Targets, nil)
	case diagnose.Unlock:
		err = s.unlock(a.Name, f.Session, f.Fix.Lock)
	}
	switch code := fault.CodeOf(err); code {
	case 0:
		f.Outcome = diagnose.Fixed
	case fault.Held, fault.Busy:
		f.Outcome, f.Action = diagnose.Deferred, f.Action+": not yet, since "+err.Error()
	default:
		f.Outcome, f.Action = diagnose.Failed, f.Action+": "+err.Error()
	}
	return f
}

// checkStillIdle looks once more, since preparing a start can take seconds.
func (s *Supervisor) checkStillIdle(ctx context.Context, a *fleet.Agent, force bool) error {
	now, err := s.look(ctx, a.Name)
	switch {
	case err != nil:
		return err
	case now.Live == nil || now.Live.Inner().ID != a.Live.Inner().ID || now.Session() != a.Session():
		return fault.New(fault.Busy, "it has just changed")
	case !force && busy(now) != "":
		return fault.New(fault.Busy, "%s", busy(now))
	}
	return nil
}
