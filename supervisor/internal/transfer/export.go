package transfer

import (
	"cmp"
	"context"
	"io"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/archive"
	"ca/supervisor/internal/fleet"
)

// Passport describes an agent for another machine, and changes nothing of it.
func (t *Transfer) Passport(ctx context.Context, name string) (api.Passport, error) {
	if _, err := t.Known(name); err != nil {
		return api.Passport{}, err
	}
	a, err := t.Look(ctx, name)
	if err != nil {
		return api.Passport{}, err
	}
	p, _, err := t.passportOf(a)
	p.Tickets, p.Away = a.Record.Tickets, a.Record.Away
	if err != nil && p.Away == nil {
		return p, err
	}
	p.Machine, err = t.State.ID()
	return p, err
}

// passportOf also returns the session's files. Of what is only for a move, it has the recipe.
func (t *Transfer) passportOf(a *fleet.Agent) (p api.Passport, all []program.File, err error) {
	place := a.Place()
	p = api.Passport{
		Name: a.Name, Program: string(a.Home.Kind), Session: place.Session, Unread: t.Unread(a, a.LastTurn(false)),
		Workspace: a.Workspace, Cwd: a.Relocated(place.Dir), Home: t.Config.Home, InBase: a.Workspace == t.UsualWorkspace(a),
	}
	if err := a.CheckPin(); err != nil {
		return p, nil, err
	}
	if p.Session == "" {
		p.Session, _, err = t.Choose(a, a.Home)
		if !a.Home.Sessions().Has(p.Session) {
			p.Session = ""
		}
	}
	held := t.Holds().Named(a.Name).Without(api.HoldMigration).Err()
	err = cmp.Or(err, held, fleet.CheckHistory(a.Home, a.Name, p.Session, a.Run))
	if err != nil {
		return p, nil, err
	}
	whole, err := t.planner.Departing(a)
	p.Recipe, p.Portable = whole.Stored(), whole.Export(a.Home.Panel)
	p.Anchor = program.AnchorOf(a.Home.Sessions(), p.Session).Dir
	if err != nil || p.Session == "" {
		return p, nil, err
	}
	all, err = a.Home.Sessions().Files(p.Session)
	for _, f := range all {
		stamp, _ := files.StampOf(a.Home.DataDir + "/" + f.Path)
		p.Files, p.Bytes, p.HasHistory = p.Files+1, p.Bytes+stamp.Size, p.HasHistory || f.Transcript != "" && stamp.Size > 0
	}
	return p, all, cmp.Or(err, archive.CheckSize(p))
}

// Export writes an agent's conversation and record as a tar stream. With the ticket of a
// move, the agent must have departed.
func (t *Transfer) Export(ctx context.Context, name, ticket string, to io.Writer) error {
	if _, err := t.Known(name); err != nil {
		return err
	}
	// It takes no lock, which a slow reader would keep. An agent that has departed is fenced.
	a, err := t.Look(ctx, name)
	if err != nil {
		return err
	}
	p, all, err := t.passportOf(a)
	switch away := a.Record.Away; {
	case err != nil:
	case ticket == "" && !p.HasHistory:
		err = advice.Errorf("%s has no conversation to export yet; see %s", name, advice.CA("sessions", name))
	case ticket == "" && a.HasTurn():
		t.User.Say("%s is in a turn, which goes on; the export has it as far as it has got", name)
	case ticket == "":
	case away == nil || away.Ticket != ticket || a.Running():
		err = advice.Errorf("%s's move has been given up, or it has been started again; see %s",
			name, advice.CA("status", name))
	default:
		p.Tickets, p.Away, err = a.Record.Tickets, away, t.gate.FreeSession(ctx, a, a.Home, p.Session)
	}
	if err != nil {
		return err
	}
	if ticket == "" {
		p.Recipe = nil
	}
	if ticket == "" && len(p.LeftOut) > 0 {
		t.User.Say("the export leaves out flags that may hold a secret, or that ca cannot judge: %s",
			strings.Join(p.LeftOut, ", "))
	}
	return archive.Write(ctx, to, p, a.Home.DataDir, all)
}
