package upkeep

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/timing"
)

// Resume starts the agents that were drained, or that should be running and are not, and verifies
// each one's session and folder. done is called as each gets there.
func (u *Upkeep) Resume(ctx context.Context, agents []string, how api.Resumption, done func(api.Outcome)) []api.Outcome {
	outcomes, pending := make([]api.Outcome, len(agents)), agents
	// One that waits for its drive goes into the next round, and holds nobody up.
	round := func(mayWait bool) {
		waits := func(o api.Outcome) bool {
			_, isUnusable := errors.AsType[launch.WorkspaceError](o.Err)
			return mayWait && isUnusable
		}
		tried := core.Parallel(pending, launch.AtOnce, func(name string) api.Outcome {
			o, isFirstTry := u.resumeOne(ctx, name, how, mayWait), outcomes[slices.Index(agents, name)].Name == ""
			if !waits(o) {
				done(o)
			} else if isFirstTry {
				u.User.Say("%v\nwaiting up to %s for that, in case its drive is not up yet", o.Err, timing.Drive.Limit)
			}
			return o
		})
		pending = nil
		for _, o := range tried {
			outcomes[slices.Index(agents, o.Name)] = o
			if waits(o) {
				pending = append(pending, o.Name)
			}
		}
	}
	if how.AtLogin {
		_ = u.Clock.Until(ctx, timing.Drive, func() (bool, error) {
			round(true)
			return len(pending) == 0, nil
		})
	}
	round(false)
	return outcomes
}

func (u *Upkeep) resumeOne(ctx context.Context, name string, how api.Resumption, mayWait bool) api.Outcome {
	if a, err := u.Glance(ctx, name); err == nil && (a.Wanted() || a.Record.Drain != nil && !how.AtLogin) {
		// A start would take a folder that is missing for one that was removed, and leave it for good. If
		// its parent is missing too, that may be a drive.
		if err := files.CheckDir(filepath.Dir(a.Cwd())); err != nil && mayWait && !a.Running() {
			return api.Failure(name, launch.WorkspaceError{Err: fmt.Errorf("cannot reach %s's folder in %w", name, err)})
		}
		// Any question about the keychain comes before the lock.
		if a.Live == nil || a.IsRetyped() {
			u.launcher.UnlockKeychain(ctx)
		}
	}
	var after *fleet.Agent
	var result string
	err := u.WithAgent(ctx, name, func(a *fleet.Agent) (err error) {
		after, result, err = u.resume(ctx, a, how)
		if err == nil && how.Trust && after.State == api.Waiting {
			after, err = u.trust(ctx, name)
		}
		return err
	})
	return core.Conclude(name, after, result, err)
}

// resume lifts a drain last of all, so that an agent that fails or is interrupted stays safe from
// launches, and is tried again.
func (u *Upkeep) resume(ctx context.Context, a *fleet.Agent, how api.Resumption) (_ *fleet.Agent, result string, _ error) {
	drain := a.Record.Drain
	switch {
	case drain != nil && how.AtLogin:
		return a, "left drained", nil
	case hasLeft(a):
		return a, core.LeftStopped, u.liftDrain(a.Name)
	case drain == nil && !a.Running() && !a.Wanted():
		return a, core.LeftStopped, nil
	}
	// One that runs loses its mark whatever else holds it, since the mark would stop that from being finished.
	if drain != nil && !a.Running() {
		if err := u.CheckFree(a, api.HoldDrain); err != nil {
			return nil, "", err
		}
	}
	switch {
	case !a.Running() && !a.Record.Running:
		a.State = api.Stopped
		return a, core.LeftStopped, u.liftDrain(a.Name)
	case a.Asleep() || a.IsRetyped() && (!a.Record.Running || a.Run.Phase == state.Exited):
		return a, core.AlreadyRunning, u.liftDrain(a.Name)
	}

	var planned launch.Plan
	adjust := func(p *launch.Plan) error {
		// Only a program that runs can be told to trust its new folder.
		p.Asleep = a.Run.Slept && (!how.Trust || !a.JustArrived(u.Clock.Now()))
		p.Quiet = true
		err := u.holdToDrained(a, p)
		planned = *p
		return err
	}
	order := launch.Order{Finishing: []api.HoldKind{api.HoldDrain}, OntoPin: true, Adjust: adjust}
	after, result, err := u.launcher.Ensure(ctx, a, order)
	if busy, isBusy := errors.AsType[*api.BusyError](err); isBusy {
		err = api.Errorf(api.ExitBusy, "%s was left on a session that is not its pin, since %s; see to that, and run %s again",
			a.Name, busy.Blockers, advice.CA("resume", a.Name))
	}
	if err == nil && result == core.Started {
		result, err = "resumed", verify(after, planned)
	}
	if err != nil {
		return nil, "", err
	}
	return after, result, u.liftDrain(a.Name)
}

// holdToDrained keeps a plan to the session that the agent was drained on, if any.
func (u *Upkeep) holdToDrained(a *fleet.Agent, p *launch.Plan) error {
	switch drain := a.Record.Drain; {
	case drain == nil || drain.Session == "":
	case a.Pin != "" && a.Pin != drain.Session:
		return advice.Errorf("%s was drained on session %s, but its pin is now %s; keep that with %s, or go back with %s",
			a.Name, drain.Session, a.Pin, advice.CA("pin", a.Name, a.Pin), advice.CA("pin", a.Name, drain.Session))
	case p.Session != drain.Session:
		return u.launcher.ChooseDrained(a, p, drain.Session)
	}
	return nil
}

func (u *Upkeep) liftDrain(name string) error {
	r, err := u.State.Record(name)
	if err != nil || r.Drain == nil {
		return err
	}
	r.Drain = nil
	return u.State.SaveRecord(r)
}

// verify checks a resumed agent against what was recorded.
func verify(a *fleet.Agent, p launch.Plan) error {
	if a.Live == nil {
		// It is asleep.
		return nil
	}
	// A session that has had no prompt may have given way to another.
	wasBlank := a.Home.WritesLate && a.Home.Sessions().Unprompted(p.Session)
	if a.Session() != p.Session && !wasBlank {
		return advice.Errorf("%s started, but not on session %s: %s; see %s",
			a.Name, p.Session, a.Live.Shown.Evidence, advice.CA("status", a.Name))
	}
	// A folder that cannot be read is no reason to fail a start that worked.
	if dir := proc.Local.Cwd(a.Live.Inner().PID); dir != "" && files.Differ(dir, p.Dir) {
		return advice.Errorf("%s started, but runs in %q and not in %s; see %s",
			a.Name, dir, p.Dir, advice.CA("status", a.Name))
	}
	return nil
}
