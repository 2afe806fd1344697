package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

// startLimit is how long a start may take. A very large session is slow.
const startLimit = 2 * time.Minute

// start carries out a plan, and returns the agent once it is ready or at a
// dialog. The host pins the session, so a failed start leaves the pin alone.
func (s *Supervisor) start(ctx context.Context, a *fleet.Agent, p plan) (*fleet.Agent, error) {
	if err := s.setUpWorktree(ctx, a, &p); err != nil {
		return nil, err
	}
	if err := s.planRecipe(a, &p); err != nil {
		return nil, err
	}
	had := a.Settings()
	unlock, err := s.lockForStart(ctx, a, p.home, p.session)
	if err != nil {
		if now, _ := s.look(ctx, a.Name); a.Live == nil && now != nil && now.Live != nil {
			return nil, appeared(now)
		}
		return nil, err
	}
	defer unlock()
	if err := os.MkdirAll(a.Workspace, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make %s's workspace: %w", a.Name, err)
	}
	if !p.quiet {
		s.sayOpening(a, p)
	}
	s.sayChanges(a, p.last, had, p.recipe)
	s.sayHeldBack(a, p.recipe)
	if a.Record.Workspace == "" {
		s.sayIfTreeIsShared(a, p.dir)
	}
	p.record.Real = files.Real(a.Workspace)
	if err := s.saveRecord(a, p.record); err != nil {
		return nil, err
	}
	s.rememberFleet(fingerprint(p.record.Bin))
	spec := host.Spec{
		Agent: a.Name, Dir: a.Workspace, Cwd: p.dir, Bin: p.record.Bin, Session: p.session, Why: p.why, Cause: p.cause, Prompt: p.prompt,
		Recipe: p.recipe, Env: host.NewEnv(p.env), Asleep: p.asleep, SleepsOnFailure: p.keepsHost,
		Locators: p.config.Locators(), Config: p.config.Path,
		Program: p.home.Kind(), Home: p.home.Home(), StateDir: string(s.fleet.State), Self: s.self, Tmux: s.fleet.Tmux.Bin, Socket: s.fleet.Tmux.Socket,
	}
	if fallback, differs := recipe.Fallback(p.home.Panel(), p.last, had, p.recipe); differs && p.replaces {
		spec.Fallback = &fallback
	}
	if !a.Running() && a.Run.Host.Alive() {
		spec.OldShell = a.Run.Host
	}
	s.fleet.Debug.Note(a.Name, "start", "session %s (%s) in %s", p.session, p.why, p.dir)
	if a, err = s.runHost(ctx, a, p, spec); err != nil {
		return nil, err
	}
	return a, s.recordStart(a)
}

// lockForStart takes the locks under which a program may be started on a session, and makes
// sure that nobody else has that open.
func (s *Supervisor) lockForStart(ctx context.Context, a *fleet.Agent, home fleet.Home, session string) (unlock func(), _ error) {
	unlockSession, err := s.locks.Session(ctx, session)
	if err != nil {
		return nil, err
	}
	unlockSlot, err := s.locks.Start(ctx)
	if err != nil {
		unlockSession()
		return nil, err
	}
	unlock = func() { unlockSlot(); unlockSession() }
	if err := s.freeSession(ctx, a, home, session); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// recordStart keeps the recipe, now that it has come up.
func (s *Supervisor) recordStart(a *fleet.Agent) error {
	r := describe(a, s.fleet)
	// The host has recorded the folder that the moves led to.
	r.Moves = nil
	// On a Mac the program spells the folder as the disk does, whatever it was
	// given. Once the folder has been moved, only that spelling finds its sessions.
	if a.Live != nil && a.Live.Dir != a.Workspace && files.Same(a.Live.Dir, a.Workspace) {
		r.Real = a.Live.Dir
	}
	s.warn(s.saveRecord(a, r))
	if why := a.Dormant(); why != "" {
		s.say("%s has schedules, but %s; `ca send %[1]s 'Carry on'` will do", a.Name, why)
	}
	return errFellBack(a)
}

// errFellBack is nil unless the agent's host had to go back to its earlier flags.
func errFellBack(a *fleet.Agent) error {
	if refusal := a.Run.FlagError; refusal != "" {
		return fmt.Errorf("%s did not start with its new flags, and is running with its earlier ones. %s", a.Name, render.Lines(refusal))
	}
	return nil
}

// freeSession removes a session's dead locks, and fails if a process other than
// the agent's own has it open.
func (s *Supervisor) freeSession(ctx context.Context, a *fleet.Agent, home fleet.Home, session string) error {
	stale, err := s.awaitUnheld(ctx, a, home, session)
	// The program would take a lock that names a reused pid for a live one.
	s.warn(s.ender(a, session, "").Unlock(home.Sessions(), stale...))
	return err
}

// awaitUnheld is freeSession that only returns the dead locks. A holder whose terminal has
// just gone is given time to exit.
func (s *Supervisor) awaitUnheld(ctx context.Context, a *fleet.Agent, home fleet.Home, session string) ([]program.StaleLock, error) {
	isOwn := func(h fleet.Holder) bool {
		// Its host may have started a program since the look.
		p, _ := proc.Lookup(h.PID)
		return slices.Contains(a.OwnProcesses(), h.ID) || a.Hosted() && p.Group == a.Host.PID
	}
	for deadline := time.Now().Add(5 * time.Second); ; {
		use, err := fleet.UseOf(home, session, filepath.Base(s.fleet.Settings(a).Bin))
		holders := slices.DeleteFunc(use.Holders, isOwn)
		if err != nil {
			return nil, err
		}
		if len(holders) == 0 {
			return use.Stale, nil
		}
		h := holders[0]
		if !h.Detached || time.Now().After(deadline) {
			next := "close it there"
			if h.Detached {
				next = "its terminal is gone, so end it with `ca doctor --fix " + a.Name + "`"
			}
			return nil, api.Errorf(api.ExitHeld, "session %s is open in %s: %s\n%s, or give %s a fresh session with `ca new %[5]s`", session, h, h.Evidence, next, a.Name)
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// await follows the host's run file. It also looks for itself now and then, in
// case the host cannot write that file, and believes two looks in a row: a
// failure can still follow the program's first frame. asleep is as in a plan.
func (s *Supervisor) await(ctx context.Context, name string, pane tmux.Pane, asleep bool) (*fleet.Agent, error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	h, _ := proc.Lookup(pane.PID)
	for nextLook, seenUp := time.Now().Add(5*time.Second), false; ; {
		alive := h.Alive()
		run, _ := s.fleet.State.Run(name)
		if run.Host.PID != pane.PID {
			run = state.Run{}
		}
		switch {
		case run.Error != "":
			if run.Phase == state.Failed {
				proc.Wait([]proc.ID{h.ID}, time.Second)
			}
			return nil, fmt.Errorf("%s did not start. %s\nits pin is unchanged; `ca doctor %[1]s` checks the session for damage", name, render.Lines(run.Error))
		case !alive || run.Phase == state.Exited || run.Phase == state.Stopped:
			return nil, paneClosed(name)
		case run.Phase == state.Asleep && asleep:
			return s.fleet.Look(ctx, name, false)
		case run.Phase == state.Running || time.Now().After(nextLook):
			a, err := s.fleet.Look(ctx, name, false)
			live := err == nil && a.Live != nil
			up := live && a.State != api.Starting
			switch {
			case run.Phase == state.Running && (up || live && time.Since(run.At) > 3*time.Second):
				return a, nil
			case up && seenUp:
				_, err := s.settle(a)
				return a, err
			}
			nextLook, seenUp = time.Now().Add(2*time.Second), up
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, timedOut(err, "%s is not ready yet, and was left starting; look at its pane with `tmux attach -t =%[1]s`", name)
		}
	}
}
