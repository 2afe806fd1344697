package launch

import (
	"cmp"
	"context"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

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
