package launch

import (
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// choose gives a plan the session that the user has named, or else the agent's own.
func (pl *Planner) choose(a *fleet.Agent, p *Plan, opts api.Launch) error {
	switch {
	case opts.Fresh:
		p.Session, p.why, p.Dir = p.Home.FreshID(), "--fresh", a.Workspace
	case opts.Session != "":
		p.Session, p.why, p.Dir = opts.Session, "--session", a.Workspace
		if err := pl.checkSession(a, p); err != nil {
			return err
		}
		if place := a.Place(); place.Session == p.Session {
			return pl.chooseDir(a, p, place.Dir)
		}
	default:
		return pl.ChoosePlace(a, p)
	}
	return nil
}

// ChoosePlace gives a plan the session and folder that the agent comes back to.
func (pl *Planner) ChoosePlace(a *fleet.Agent, p *Plan) error {
	if err := a.CheckPin(); err != nil {
		return err
	}
	place, err := pl.SettlePlace(a)
	if err != nil {
		return err
	}
	if place.Session == "" {
		return pl.chooseFirstSession(a, p)
	}
	p.Session, p.why = place.Session, "its pin"
	if place.Session == a.Session() {
		p.why = "it was on screen"
	}
	if place.Decision == policy.NotPrompted && a.Live != nil {
		pl.User.Say("%s was showing session %s, which nobody had prompted, so it goes back to its pin", a.Name, a.Session())
	}
	if forwarder, forwards := p.Home.Sessions().(program.Forwarder); forwards {
		if next := forwarder.Successor(p.Session); next != "" {
			return advice.Errorf("%s's conversation has gone on as session %s, in the background; follow it with %s, or keep the old with %s",
				a.Name, next, advice.CA("up", a.Name, "--session", next), advice.CA("up", a.Name, "--session", p.Session))
		}
	}
	if err := pl.checkSession(a, p); err != nil {
		return err
	}
	return pl.chooseDir(a, p, place.Dir)
}

// chooseFirstSession is for an agent that has no pin.
func (pl *Planner) chooseFirstSession(a *fleet.Agent, p *Plan) (err error) {
	// The pin went with the session, or both are in a home that this ca cannot
	// see. The first release recorded neither the home nor whether there was history.
	mayHaveHistory := a.Run.HasHistory || a.Record.Home == ""
	if last := a.Run.Session; last != "" && mayHaveHistory && !a.Home.Sessions().Has(last) {
		return fleet.LostHistory(a.Home, a.Name, last)
	}
	p.Session, p.why, err = pl.Choose(a, p.Home)
	p.Dir = a.Workspace
	return err
}

// ChooseDrained is for an agent whose pin was removed while it was drained.
func (pl *Planner) ChooseDrained(a *fleet.Agent, p *Plan, session string) error {
	p.Session, p.why = session, "it was drained on it"
	if err := pl.checkSession(a, p); err != nil || a.Run.Session != session {
		return err
	}
	return pl.chooseDir(a, p, a.Run.Dir)
}

// checkSession makes sure that a start will not quietly be blank.
func (pl *Planner) checkSession(a *fleet.Agent, p *Plan) error {
	if p.Home != a.Home && a.Home.Sessions().Size(p.Session) > 0 && p.Home.Sessions().Size(p.Session) == 0 {
		return api.Errorf(api.ExitUsage, "%s's [env] sets %s to %s, but its conversation %s is in %s; copy it there, or remove the setting, or start afresh with %s",
			a.Name, p.Home.DataVariable, p.Home.DataDir, p.Session, a.Home.DataDir, advice.CA("new", a.Name))
	}
	if err := fleet.CheckHistory(p.Home, a.Name, p.Session, a.Run); err != nil {
		return err
	}
	if !p.Home.Sessions().Has(p.Session) && !a.IsBlank(p.Session) {
		pl.User.Say("%s's pinned session %s has no files, so it starts empty; %s lists the others",
			a.Name, p.Session, advice.CA("sessions", a.Name))
	}
	return nil
}

// chooseDir gives a plan the folder that the agent was working in.
func (pl *Planner) chooseDir(a *fleet.Agent, p *Plan, recorded string) error {
	p.Dir = a.Relocated(recorded)
	if p.Dir == a.Workspace {
		return nil
	}
	switch err := files.CheckDir(p.Dir); {
	case files.Missing(err):
		pl.User.Say("%s: %s", a.Name, fleet.FolderGone(p.Dir))
		p.why, p.Dir = p.why+"; "+fleet.FolderGone(p.Dir), a.Workspace
	case err != nil:
		return advice.Errorf("cannot use the folder that %s was working in, %w; mend it, or start afresh with %s",
			a.Name, err, advice.CA("new", a.Name))
	}
	return nil
}
