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
func (s *Supervisor) sayIfTreeIsShared(a *fleet.Agent, dir string) {
	if sharers := s.othersInTree(a.Name, dir); len(sharers) > 0 {
		s.say("%s shares the working tree %s with %s, so they can overwrite each other's changes; `--worktree` gives a new agent a separate one",
			a.Name, render.Tilde(s.workingTree(dir), s.fleet.Config.Home), strings.Join(sharers, ", "))
	}
}

// othersInTree returns the other agents that work in dir's git checkout, or in dir.
func (s *Supervisor) othersInTree(self, dir string) []string {
	tree := s.workingTree(dir)
	others, _ := s.fleet.Names()
	sharers := files.Each(others, files.Patience, func(name string) string {
		other := s.fleet.Load(name)
		hasPlace := other.Record.Workspace != "" || other.Record.Dir != "" || other.Pin != ""
		if name != self && hasPlace && files.Same(s.workingTree(other.Cwd()), tree) {
			return name
		}
		return ""
	}, func(string) string { return "" })
	return slices.DeleteFunc(sharers, func(name string) bool { return name == "" })
}
