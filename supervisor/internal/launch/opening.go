package launch

import (
	"strings"

	"ca/internal/recipe"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
)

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
