package launch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

// Ensure starts or wakes the agent, unless something of its own already runs in one of its panes.
// The caller has the lock, and has taken a Look.
func (l *Launcher) Ensure(ctx context.Context, a *fleet.Agent, o Order) (_ *fleet.Agent, result string, _ error) {
	after, result, err := l.startUnlessRunning(ctx, a, o, tmux.Pane{})
	// A plugin may have retyped the command line before that start, or during it.
	if err == nil && o.OntoPin && after.IsRetyped() {
		return l.displace(ctx, after, o)
	}
	return after, result, err
}

// startUnlessRunning prefers the vacated pane, if one is given.
func (l *Launcher) startUnlessRunning(ctx context.Context, a *fleet.Agent, o Order, vacated tmux.Pane) (*fleet.Agent, string, error) {
	a, err := l.WaitWhileStarting(ctx, a)
	if err == nil {
		err = o.guard(a)
	}
	if err != nil {
		return nil, "", err
	}
	if err := l.Require(a, o.Program); err != nil && o.Program != "" {
		return nil, "", api.WithCode(api.ExitUsage, err)
	}
	if a.Running() && !a.Holding() {
		return l.keepRunning(ctx, a, o)
	}
	p, err := l.Prepare(ctx, a, o)
	if err == nil {
		err = l.choose(a, &p, o.Launch)
	}
	if err == nil && o.Adjust != nil {
		err = o.Adjust(&p)
	}
	if err != nil {
		return nil, "", err
	}
	p.Pane = cmp.Or(vacated, p.Pane)
	after, err := l.Start(ctx, a, p)
	if !errors.Is(err, errAppeared) {
		return after, core.Started, err
	}
	// A restore plugin has retyped its command line meanwhile.
	after, _ = l.Look(ctx, a.Name)
	if after != nil {
		after, _ = l.WaitWhileStarting(ctx, after)
	}
	if after == nil || after.Live == nil {
		return nil, "", err
	}
	return l.keepRunning(ctx, after, o)
}

// keepRunning is the launch of an agent that runs already, or sleeps. What its host runs is left alone
// even if it is not recognised.
func (l *Launcher) keepRunning(ctx context.Context, a *fleet.Agent, o Order) (*fleet.Agent, string, error) {
	if err := l.checkAlreadyRunning(a, o.Launch); err != nil {
		return nil, "", err
	}
	switch {
	case a.Asleep():
		after, err := l.wake(ctx, a, o)
		return after, core.Woken, err
	case a.PinErr != nil:
		l.User.Warn(a.PinErr)
	case a.Live != nil && (!o.OntoPin || !a.IsRetyped()):
		l.User.Warn(l.Adopt(a))
	}
	return a, core.AlreadyRunning, nil
}

// checkAlreadyRunning deals with the options that only a start could follow.
func (l *Launcher) checkAlreadyRunning(a *fleet.Agent, opts api.Launch) error {
	switch {
	case opts.Fresh:
		return api.Errorf(api.ExitBusy, "%s is running already; %s moves it to a fresh session",
			a.Name, advice.CA("new", a.Name))
	case opts.Session != "" && opts.Session != a.SessionInPane():
		return api.Errorf(api.ExitBusy, "%s is running already, on another session; %s first",
			a.Name, advice.CA("stop", a.Name))
	case opts.Flags != nil:
		l.User.Say("%s is running with its earlier flags; `ca restart %[1]s -- <flags>` changes them", a.Name)
	}
	return nil
}

// displace ends a program that IsRetyped, and starts the agent on its pin in the same pane. The start
// gets the caller's environment, since that program's is a plugin's.
func (l *Launcher) displace(ctx context.Context, a *fleet.Agent, o Order) (*fleet.Agent, string, error) {
	pane := a.Live.Pane
	o.Env = l.Env()
	err := l.gate.PassLocked(ctx, a, gate.Passage{
		Verb: "Replace", Evidence: "it was found on a session that is not its pin", Act: policy.Stop, Op: host.Hold,
		Prepare: func(ctx context.Context, a *fleet.Agent) error {
			p, err := l.Prepare(ctx, a, o)
			if err == nil {
				// This also tells the user why it goes back.
				err = l.ChoosePlace(a, &p)
			}
			if err == nil && o.Adjust != nil {
				err = o.Adjust(&p)
			}
			if err != nil {
				return err
			}
			return l.checkBeforeEnd(ctx, a, &p)
		},
	})
	if err == nil {
		// From here on, an interruption would leave the agent down.
		ctx = context.WithoutCancel(ctx)
		a, err = l.Look(ctx, a.Name)
	}
	if err != nil {
		return nil, "", err
	}
	o.Guard = nil
	return l.startUnlessRunning(ctx, a, o, pane)
}

// WaitWhileStarting waits while the agent is starting, as after a crash, to see what comes of it.
func (l *Launcher) WaitWhileStarting(ctx context.Context, a *fleet.Agent) (*fleet.Agent, error) {
	if !a.Changing() {
		return a, nil
	}
	name := a.Name
	err := l.Clock.Until(ctx, timing.Change, func() (_ bool, err error) {
		a, err = l.Look(ctx, name)
		return err == nil && !a.Changing(), err
	})
	if err != nil {
		return nil, core.TimedOut(err, "%s is still starting; look at it with %s", name, advice.CA("status", name))
	}
	return a, nil
}

// wake starts a sleeping agent's program. The caller has the lock.
func (l *Launcher) wake(ctx context.Context, a *fleet.Agent, o Order) (*fleet.Agent, error) {
	last := l.Recipe(a)
	if l.namesOtherSettings(a, last) {
		// Its host reads the settings as its own launch located them.
		r := l.Replacement(state.Relaunch{}, Order{Finishing: o.Finishing})
		r.Quiet = true
		err := l.gate.PassLocked(ctx, a, r.Passage())
		return r.After, err
	}
	session := cmp.Or(a.Pin, a.Run.Session)
	if err := cmp.Or(l.CheckWake(a, o.Finishing...), fleet.CheckHistory(a.Home, a.Name, session, a.Run)); err != nil {
		return nil, err
	}
	unlock, err := l.lockForStart(ctx, a, a.Home, session)
	if err != nil {
		return nil, orAfresh(err, a, o.afresh(a))
	}
	defer unlock()
	after, err := l.hosts.Wake(ctx, a)
	if err != nil {
		return nil, err
	}
	l.SayChanges(a, last, a.Settings(), l.Recipe(after))
	l.User.Warn(errFellBack(after))
	return after, nil
}

// namesOtherSettings reports whether this command names a config, or has a variable for a flag
// that the agent's last start did not have.
func (l *Launcher) namesOtherSettings(a *fleet.Agent, last recipe.Recipe) bool {
	isNewVariable := func(f recipe.Flag) bool {
		isSame := func(old recipe.Flag) bool { return old.ID == f.ID && old.Origin == f.Origin }
		return f.Source == recipe.Variable && !slices.ContainsFunc(last.Flags, isSame)
	}
	return l.Config.IsNamed() || slices.ContainsFunc(l.Config.Flags(a.Name, a.Home.Program, program.Surroundings{}), isNewVariable)
}

// CheckWake checks what a host needs in order to start its program again.
func (l *Launcher) CheckWake(a *fleet.Agent, finishing ...api.HoldKind) error {
	if _, installed := files.Executable(a.Record.Bin, ""); !installed {
		return advice.Errorf("%s could not wake, since %s is gone; %s starts the %s that is installed",
			a.Name, a.Record.Bin, advice.CA("restart", a.Name), a.Home.Name)
	}
	return cmp.Or(l.CheckFree(a, finishing...), l.checkWorkspace(a))
}
