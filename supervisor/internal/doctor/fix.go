package doctor

import (
	"context"
	"errors"
	"slices"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// fixAgent makes one fix at a time, each on a fresh look, until there is none
// left to try. One fix can uncover the next, as a kill leaves a dead lock.
func (d *Doctor) fixAgent(ctx context.Context, name string, found []diagnose.Finding, s sweep) []diagnose.Finding {
	if slices.ContainsFunc(found, func(f diagnose.Finding) bool { return s.fixes(f) && f.Fix.Op == diagnose.Replace }) {
		d.launcher.UnlockKeychain(ctx)
	}
	waitCtx, cancel := context.WithTimeout(ctx, timing.LongLock)
	defer cancel()
	unlock, err := d.Locks.Agent(waitCtx, name)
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
		snap, err := d.Observe(ctx, fleet.Scope{Names: []string{name}, WithScreens: true, Everyone: true})
		if err == nil {
			err = snap.TmuxErr
		}
		if err != nil {
			return append(tried, giveUp(slices.DeleteFunc(found, isTried), err)...)
		}
		a := snap.Agents[0]
		found = diagnose.Agent(snap, a, d.newExaminer(snap).facts(a), d.Clock.Now())
		found = append(slices.DeleteFunc(found, isTried), damage...)
		i := slices.IndexFunc(found, s.fixes)
		if i < 0 {
			if s.only == nil {
				d.AdoptQuietly(a)
			}
			return append(tried, found...)
		}
		tried = append(tried, d.fix(ctx, a, snap.Table, found[i], s.Force))
	}
}

// giveUp marks the fixes that could not even be tried.
func giveUp(found []diagnose.Finding, err error) []diagnose.Finding {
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

func (d *Doctor) fix(ctx context.Context, a *fleet.Agent, table *proc.Table, f diagnose.Finding, force bool) diagnose.Finding {
	var err error
	p := gate.Passage{Force: force, Only: f.Fix.Stack}
	switch f.Fix.Op {
	case diagnose.SetPin:
		_, err = d.SettlePlace(a)
	case diagnose.Replace:
		r := d.launcher.Replacement(state.Relaunch{Force: force}, launch.Order{})
		r.Quiet = true
		p = r.Passage()
		fallthrough
	case diagnose.EndStack:
		p.Verb, p.Evidence, p.Act = "Fix", evidenceOf(f), policy.Fix
		err = d.gate.PassLocked(ctx, a, p)
	default:
		err = d.gate.Clear(a, f, table, evidenceOf(f))
	}
	busy, isBusy := errors.AsType[*api.BusyError](err)
	switch code := api.CodeOf(err); {
	case err == nil:
		f.Outcome, f.Wait = api.Fixed, ""
	case isBusy:
		f.Outcome, f.Action = api.Deferred, f.Action+": not yet, since "+busy.Blockers.String()
	case code == api.ExitHeld || code == api.ExitBusy:
		f.Outcome, f.Action = api.Deferred, f.Action+": not yet, since "+err.Error()
	default:
		f.Outcome, f.Action = api.Failed, f.Action+": "+err.Error()
	}
	d.Debug.Note(a.Name, "fix", "%s: %s", f.Kind, f.Outcome)
	return f
}

func evidenceOf(f diagnose.Finding) string {
	return "doctor found " + string(f.Kind) + ": " + f.Evidence
}

func (d *Doctor) remakeSocket(lost *fleet.LostServer) diagnose.Finding {
	f := diagnose.LostSocket(lost)
	f.Outcome = api.Fixed
	if err := d.gate.RemakeSocket(lost, evidenceOf(f)); err != nil {
		f.Outcome, f.Action = api.Failed, f.Action+": "+err.Error()
	}
	return f
}
