package supervisor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// drivePatience is how long a resume at login waits for workspaces to appear.
const drivePatience = 5 * time.Minute

// Resume is BringBack without trust, under its first name.
func (s *Supervisor) Resume(ctx context.Context, agents []string, atLogin bool, done func(Outcome)) []Outcome {
	return s.BringBack(ctx, agents, Resumption{AtLogin: atLogin}, done)
}

// BringBack starts the agents that were drained, or that should be running and are
// not, and verifies each one's session and folder.
func (s *Supervisor) BringBack(ctx context.Context, agents []string, how Resumption, done func(Outcome)) []Outcome {
	deadline := time.Now().Add(drivePatience)
	outcomes := make([]Outcome, len(agents))
	// One that waits for its drive goes into the next round, and holds nobody up.
	for round, pending := 0, agents; len(pending) > 0; round++ {
		mayWait := how.AtLogin && ctx.Err() == nil && time.Now().Before(deadline)
		waits := func(o Outcome) bool {
			_, isUnusable := errors.AsType[workspaceError](o.Err)
			return mayWait && isUnusable
		}
		tried := parallel(pending, 3, func(name string) Outcome {
			o := s.resumeOne(ctx, name, how, mayWait)
			if !waits(o) {
				done(o)
			} else if round == 0 {
				s.say("%v\nwaiting up to %s for that, in case its drive is not up yet", o.Err, drivePatience)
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
		if len(pending) > 0 {
			_ = sleep(ctx, 2*time.Second)
		}
	}
	return outcomes
}

func (s *Supervisor) resumeOne(ctx context.Context, name string, how Resumption, mayWait bool) (o Outcome) {
	if a, err := s.fleet.Look(ctx, name, false); err == nil && (a.Wanted() || a.Record.Drain != nil && !how.AtLogin) {
		// A start would take a folder that is missing for one that was removed, and
		// leave it for good. If its parent is missing too, that may be a drive.
		if err := files.CheckDir(filepath.Dir(a.Cwd())); err != nil && mayWait && !a.Running() {
			return failure(name, workspaceError{fmt.Errorf("cannot reach %s's folder in %w", name, err)})
		}
		// Any question about the keychain comes before the lock.
		if a.Live == nil || isRetyped(a) {
			s.unlockKeychain(ctx)
		}
	}
	err := s.withAgent(ctx, name, func(a *fleet.Agent) (err error) {
		if o, err = s.resume(ctx, a, how); err != nil || !how.Trust || o.State != string(api.Waiting) {
			return err
		}
		if a, err = s.trustIfMigrated(ctx, name); err == nil {
			o = outcome(a, o.Result)
		}
		return err
	})
	if err != nil {
		return failure(name, err)
	}
	return o
}

// resume lifts a drain last of all, so that an agent that fails or is
// interrupted stays safe from launches, and is tried again.
func (s *Supervisor) resume(ctx context.Context, a *fleet.Agent, how Resumption) (Outcome, error) {
	drain := a.Record.Drain
	switch {
	case drain != nil && how.AtLogin:
		return outcome(a, "left drained"), nil
	case a.Record.Away != nil && !a.Running():
		return outcome(a, leftStopped), s.liftDrain(a.Name)
	case drain == nil && !a.Running() && !a.Wanted():
		return outcome(a, leftStopped), nil
	}
	a.Record.Drain = nil
	if err := s.checkNotMoving(a); err != nil && drain != nil {
		return Outcome{}, err
	}
	if !a.Running() && !a.Record.Running {
		a.State = api.Stopped
		return outcome(a, leftStopped), s.liftDrain(a.Name)
	}
	var planned plan
	shouldRun := a.Wanted()
	adjust := func(p *plan) error {
		if drain != nil && drain.Session != "" && a.Pin != "" && a.Pin != drain.Session {
			return fmt.Errorf("%s was drained on session %s, but its pin is now %s; settle it with `ca pin %[1]s <id>`", a.Name, drain.Session, a.Pin)
		}
		if drain != nil && drain.Session != "" && p.session != drain.Session {
			if err := s.chooseDrained(a, p, drain.Session); err != nil {
				return err
			}
		}
		p.record.Drain, p.quiet = drain, true
		// Only a program that runs can be told to trust its new folder.
		p.asleep = a.Run.Slept && (!how.Trust || !justArrived(a, time.Now()))
		planned = *p
		return nil
	}
	after, result, err := a, alreadyRunning, error(nil)
	if !isRetyped(a) && !a.Asleep() {
		after, result, err = s.ensure(ctx, a, Launch{}, adjust)
	}
	// A plugin may also retype its command line during that start.
	if err == nil && shouldRun && isRetyped(after) {
		after, result, err = s.displace(ctx, after, adjust)
	}
	if err != nil {
		return Outcome{}, err
	}
	if result == started {
		if err := verify(after, planned); err != nil {
			return Outcome{}, err
		}
		result = "resumed"
	}
	return outcome(after, result), s.liftDrain(a.Name)
}

// displace ends a program that a restore plugin has started on an old session,
// and starts the agent in its pane. The caller holds the lock.
func (s *Supervisor) displace(ctx context.Context, a *fleet.Agent, adjust func(*plan) error) (*fleet.Agent, string, error) {
	pane := a.Live.Pane
	s.say("%s was showing session %s, which nobody had prompted, so it goes back to its pin", a.Name, a.Session())
	err := s.passGateLocked(ctx, a, passage{verb: "Resume", evidence: "`ca resume` found it on a session that is not its pin", act: policy.Stop, op: host.Hold}, nil)
	if _, isBusy := errors.AsType[*api.BusyError](err); isBusy {
		return nil, "", api.Errorf(api.ExitBusy, "%s was left on that session, since %s; see to that, and run `ca resume %[1]s` again", a.Name, a.Against(policy.Stop))
	}
	if err == nil {
		a, err = s.look(ctx, a.Name)
	}
	if err != nil {
		return nil, "", err
	}
	a.Record.Drain = nil
	return s.ensure(ctx, a, Launch{}, func(p *plan) error {
		p.pane = pane
		return adjust(p)
	})
}

func (s *Supervisor) liftDrain(name string) error {
	r, err := s.fleet.State.Record(name)
	if err != nil || r.Drain == nil {
		return err
	}
	r.Drain = nil
	return s.fleet.State.SaveRecord(r)
}

// verify checks a resumed agent against what was recorded.
func verify(a *fleet.Agent, p plan) error {
	if a.Live == nil {
		// It is asleep.
		return nil
	}
	// A session that has had no prompt may have given way to another.
	wasBlank := a.Home.Traits().WritesLate && a.Home.Sessions().Unprompted(p.session)
	if a.Session() != p.session && !wasBlank {
		return fmt.Errorf("%s started, but not on session %s: %s; see `ca status %[1]s`", a.Name, p.session, a.Live.Shown.Evidence)
	}
	// A folder that cannot be read is no reason to fail a start that worked.
	if dir := proc.Local.Cwd(a.Live.Inner().PID); dir != "" && files.Differ(dir, p.dir) {
		return fmt.Errorf("%s started, but runs in %q and not in %s; see `ca status %[1]s`", a.Name, dir, p.dir)
	}
	return nil
}
