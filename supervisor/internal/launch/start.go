package launch

import (
	"context"
	"fmt"
	"os"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/recipe"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
)

// Start carries out a plan, and returns the agent once it is ready or at a
// dialog. The host pins the session, so a failed start leaves the pin alone.
func (l *Launcher) Start(ctx context.Context, a *fleet.Agent, p Plan) (*fleet.Agent, error) {
	if err := l.setUpWorktree(ctx, a, &p); err != nil {
		return nil, err
	}
	if err := l.planRecipe(a, &p); err != nil {
		return nil, err
	}
	had := a.Settings()
	unlock, err := l.lockForStart(ctx, a, p.Home, p.Session)
	if err != nil {
		if now, _ := l.Look(ctx, a.Name); a.Live == nil && now != nil && now.Live != nil {
			return nil, appeared(now)
		}
		return nil, orAfresh(err, a, p.afresh)
	}
	defer unlock()
	if err := os.MkdirAll(a.Workspace, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make %s's workspace: %w", a.Name, err)
	}
	if !p.Quiet {
		l.sayOpening(a, p)
	}
	l.SayChanges(a, p.last, had, p.recipe)
	l.sayHeldBack(a, p.recipe)
	if a.Record.Workspace == "" {
		l.SayIfTreeIsShared(a, p.Dir)
	}
	p.Record.Real = files.Real(a.Workspace)
	if err := l.SaveRecord(a, p.Record); err != nil {
		return nil, err
	}
	l.RememberFleet(fingerprint(p.Record.Bin))
	spec := host.Spec{
		Agent: a.Name, Dir: a.Workspace, Cwd: p.Dir, Session: p.Session, Why: p.why, Cause: p.Cause, Prompt: p.prompt,
		Program: p.Home.Kind, Home: p.Home.DataDir, Bin: p.Record.Bin, Recipe: p.recipe, Env: host.NewEnv(p.env),
		Asleep: p.Asleep, SleepsOnFailure: p.keepsHost, Locators: p.Config.Locators(), Config: p.Config.Path,
		StateDir: string(l.State), Self: l.Self, Tmux: l.Tmux.Bin, Socket: l.Tmux.Socket,
	}
	if fallback, differs := recipe.Fallback(p.Home.Panel, p.last, had, p.recipe); differs && p.replaces {
		spec.Fallback = &fallback
	}
	if !a.Running() && a.Run.Host.Alive() {
		spec.OldShell = a.Run.Host
	}
	l.Debug.Note(a.Name, "start", "session %s (%s) in %s", p.Session, p.why, p.Dir)
	a, err = l.hosts.Run(ctx, a, p, spec)
	if err != nil {
		return nil, err
	}
	return a, l.recordStart(a)
}

// lockForStart takes the locks under which a program may be started on a session, and makes
// sure that nobody else has that open.
func (l *Launcher) lockForStart(ctx context.Context, a *fleet.Agent, home fleet.Home, session string) (unlock func(), _ error) {
	unlockSession, err := l.Locks.Session(ctx, session)
	if err != nil {
		return nil, err
	}
	unlockSlot, err := l.Locks.Start(ctx)
	if err != nil {
		unlockSession()
		return nil, err
	}
	unlock = func() { unlockSlot(); unlockSession() }
	if err := l.gate.FreeSession(ctx, a, home, session); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// orAfresh adds another way out to the error for a session that is open elsewhere.
func orAfresh(err error, a *fleet.Agent, afresh advice.Command) error {
	if api.CodeOf(err) != api.ExitHeld || afresh == nil {
		return err
	}
	return advice.Errorf("%w, or give %s a fresh session with %s", err, a.Name, afresh)
}

// recordStart keeps the recipe, now that it has come up.
func (l *Launcher) recordStart(a *fleet.Agent) error {
	r := l.RecordOf(a)
	// The host has recorded the folder that the moves led to.
	r.Moves = nil
	// On a Mac the program spells the folder as the disk does, whatever it was
	// given. Once the folder has been moved, only that spelling finds its sessions.
	if a.Live != nil && a.Live.Dir != a.Workspace && files.Same(a.Live.Dir, a.Workspace) {
		r.Real = a.Live.Dir
	}
	l.User.Warn(l.SaveRecord(a, r))
	if why := a.Dormant(); why != "" {
		l.User.Say("%s has schedules, but %s; %s will do", a.Name, why, advice.CA("send", a.Name, "Carry on"))
	}
	return errFellBack(a)
}

// errFellBack is nil unless the agent's host had to go back to its earlier flags.
func errFellBack(a *fleet.Agent) error {
	if refusal := a.Run.FlagError; refusal != "" {
		return fmt.Errorf("%s did not start with its new flags, and is running with its earlier ones. %s",
			a.Name, render.Lines(refusal))
	}
	return nil
}

// What a launch tells the user before it starts anything.

// sayOpening says which conversation a start opens, and why that one.
func (l *Launcher) sayOpening(a *fleet.Agent, p Plan) {
	sessions := p.Home.Sessions()
	info, _ := sessions.Info(p.Session)
	where := render.Tilde(p.Dir, l.Config.Home)
	if info.Summaries == 0 && sessions.Unprompted(p.Session) {
		l.User.Say("%s: new session in %s (%s)", a.Name, where, p.why)
		return
	}
	title := "session " + render.Short(p.Session)
	if info.Title != "" {
		title = `"` + render.Clip(info.Title, 60) + `"`
	}
	active := sessions.LastActivity(p.Session)
	if active.IsZero() {
		active = info.Updated
	}
	l.User.Say("%s: resuming %s, last active %s, in %s (%s)", a.Name, title, render.Ago(active), where, p.why)
}

// SayIfTreeIsShared warns that a new agent will edit the same files as others.
func (l *Launcher) SayIfTreeIsShared(a *fleet.Agent, dir string) {
	if sharers := l.OthersInTree(a.Name, dir); len(sharers) > 0 {
		l.User.Say("%s shares the working tree %s with %s, so they can overwrite each other's changes; `--worktree` gives a new agent a separate one",
			a.Name, render.Tilde(l.WorkingTree(dir), l.Config.Home), strings.Join(sharers, ", "))
	}
}

// sayHeldBack tells of what a start does not get, although its launch settings would give it.
func (l *Launcher) sayHeldBack(a *fleet.Agent, r recipe.Recipe) {
	for _, dial := range r.Settings.Dials() {
		given, has := r.Launch[dial], r.Settings[dial]
		if given != "" && given != has && a.Home.Panel.Scales[dial] != nil {
			l.User.Say("%s: %s is %s (%s), where its launch settings give %s", a.Name, dial, has, r.Origins[dial], given)
		}
	}
	for _, f := range r.Flags {
		if f.Kept && f.Source != recipe.Carried && !f.Outranked {
			l.User.Say("%s keeps %s (%s) until a command names that setting again", a.Name, f.Label(), f.Origin)
		}
	}
}

// SayChanges tells how a start differs from the agent's last, which had the given settings.
func (pl *Planner) SayChanges(a *fleet.Agent, last recipe.Recipe, had recipe.Settings, now recipe.Recipe) {
	if had == nil {
		return
	}
	if changes := recipe.Changes(a.Home.Panel, last, had, now); len(changes) > 0 {
		pl.User.Say("%s: %s", a.Name, strings.Join(changes, "; "))
	}
}
