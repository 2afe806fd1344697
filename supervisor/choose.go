package supervisor

import (
	"fmt"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// choose gives a plan the session that the user has named, or else the agent's own.
func (s *Supervisor) choose(a *fleet.Agent, p *plan, opts Launch) error {
	switch {
	case opts.Fresh:
		p.session, p.why, p.dir = p.home.FreshID(), "--fresh", a.Workspace
	case opts.Session != "":
		p.session, p.why, p.dir = opts.Session, "--session", a.Workspace
		if err := s.checkSession(a, p); err != nil {
			return err
		}
		if place := a.Place(); place.Session == p.session {
			return s.chooseDir(a, p, place.Dir)
		}
	default:
		return s.choosePlace(a, p)
	}
	return nil
}

// choosePlace gives a plan the session and folder that the agent comes back to.
func (s *Supervisor) choosePlace(a *fleet.Agent, p *plan) error {
	if a.PinErr != nil && a.Session() == "" {
		return api.WithCode(api.ExitUsage, a.PinErr)
	}
	place, err := s.settle(a)
	if err != nil {
		return err
	}
	if place.Session == "" {
		return s.chooseFirstSession(a, p)
	}
	p.session, p.why = place.Session, "its pin"
	if place.Session == a.Session() {
		p.why = "it was on screen"
	}
	if place.Decision == policy.NotPrompted && a.Live != nil {
		s.say("%s was showing session %s, which nobody had prompted, so it goes back to its pin", a.Name, a.Session())
	}
	if forwarder, forwards := p.home.Sessions().(program.Forwarder); forwards {
		if next := forwarder.Successor(p.session); next != "" {
			return fmt.Errorf("%s's conversation has gone on as session %s, in the background; follow it with `ca up %[1]s --session %[2]s`, or keep the old with `--session %[3]s`", a.Name, next, p.session)
		}
	}
	if err := s.checkSession(a, p); err != nil {
		return err
	}
	return s.chooseDir(a, p, place.Dir)
}

// chooseFirstSession is for an agent that has no pin.
func (s *Supervisor) chooseFirstSession(a *fleet.Agent, p *plan) (err error) {
	// The pin went with the session, or both are in a home that this ca cannot
	// see. The first release recorded neither the home nor whether there was history.
	mayHaveHistory := a.Run.HasHistory || a.Record.Home == ""
	if last := a.Run.Session; last != "" && mayHaveHistory && !a.Home.Sessions().Has(last) {
		return fleet.LostHistory(a.Home, a.Name, last)
	}
	p.session, p.why, err = s.fleet.Choose(a, p.home)
	p.dir = a.Workspace
	return err
}

// chooseDrained is for an agent whose pin was removed while it was drained.
func (s *Supervisor) chooseDrained(a *fleet.Agent, p *plan, session string) error {
	p.session, p.why = session, "it was drained on it"
	if err := s.checkSession(a, p); err != nil || a.Run.Session != session {
		return err
	}
	return s.chooseDir(a, p, a.Run.Dir)
}

// checkSession makes sure that a start will not quietly be blank.
func (s *Supervisor) checkSession(a *fleet.Agent, p *plan) error {
	if p.home != a.Home && a.Home.Sessions().Size(p.session) > 0 && p.home.Sessions().Size(p.session) == 0 {
		return api.Errorf(api.ExitUsage, "%s's [env] sets %s to %s, but its conversation %s is in %s; copy it there, or remove the setting, or start afresh with `ca new %[1]s`",
			a.Name, p.home.HomeVariable(), p.home.Home(), p.session, a.Home.Home())
	}
	if err := fleet.CheckHistory(p.home, a.Name, p.session, a.Run); err != nil {
		return err
	}
	if !p.home.Sessions().Has(p.session) && !a.IsBlank(p.session) {
		s.say("%s's pinned session %s has no files, so it starts empty; `ca sessions %[1]s` lists the others", a.Name, p.session)
	}
	return nil
}

// chooseDir gives a plan the folder that the agent was working in.
func (s *Supervisor) chooseDir(a *fleet.Agent, p *plan, recorded string) error {
	p.dir = a.Relocated(recorded)
	if p.dir == a.Workspace {
		return nil
	}
	switch err := files.CheckDir(p.dir); {
	case files.Missing(err):
		s.say("%s: %s", a.Name, fleet.FolderGone(p.dir))
		p.why, p.dir = p.why+"; "+fleet.FolderGone(p.dir), a.Workspace
	case err != nil:
		return fmt.Errorf("cannot use the folder that %s was working in, %w; mend it, or start afresh with `ca new %[1]s`", a.Name, err)
	}
	return nil
}
