package supervisor

import (
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
)

// What a launch tells the user before it starts anything.

// sayOpening says which conversation a start opens, and why that one.
func (s *Supervisor) sayOpening(a *fleet.Agent, p plan) {
	sessions := p.home.Sessions()
	info, _ := sessions.Info(p.session)
	where := render.Tilde(p.dir, s.fleet.Config.Home)
	if info.Summaries == 0 && sessions.Unprompted(p.session) {
		s.say("%s: new session in %s (%s)", a.Name, where, p.why)
		return
	}
	title := "session " + render.Short(p.session)
	if info.Title != "" {
		title = `"` + render.Clip(info.Title, 60) + `"`
	}
	active := sessions.LastActivity(p.session)
	if active.IsZero() {
		active = info.Updated
	}
	s.say("%s: resuming %s, last active %s, in %s (%s)", a.Name, title, render.Ago(active), where, p.why)
}

// sayIfTreeIsShared warns that a new agent will edit the same files as others.
func (s *Supervisor) sayIfTreeIsShared(a *fleet.Agent) {
	tree := s.workingTree(a.Workspace)
	others, _ := s.fleet.Names()
	sharers := files.Each(others, files.Patience, func(name string) string {
		other := s.fleet.Load(name)
		hasRun := other.Record.Workspace != "" || other.Pin != ""
		if name != a.Name && hasRun && files.Same(s.workingTree(other.Cwd()), tree) {
			return name
		}
		return ""
	}, func(string) string { return "" })
	if sharers = slices.DeleteFunc(sharers, func(name string) bool { return name == "" }); len(sharers) > 0 {
		s.say("%s shares the working tree %s with %s, so they can overwrite each other's changes; `git worktree add` makes a separate one",
			a.Name, render.Tilde(tree, s.fleet.Config.Home), strings.Join(sharers, ", "))
	}
}
