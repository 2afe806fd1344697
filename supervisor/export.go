package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/archive"
	"ca/supervisor/internal/fleet"
)

// Passport describes an agent for another machine, and changes nothing of it.
func (s *Supervisor) Passport(ctx context.Context, name string) (api.Passport, error) {
	if _, err := s.Known(name); err != nil {
		return api.Passport{}, err
	}
	a, err := s.look(ctx, name)
	if err != nil {
		return api.Passport{}, err
	}
	p, _, err := s.passportOf(a)
	if p.Tickets, p.Away = a.Record.Tickets, a.Record.Away; err != nil && p.Away == nil {
		return p, err
	}
	p.Machine, err = s.fleet.State.ID()
	return p, err
}

// passportOf also returns the session's files. It leaves out what is only for a move.
func (s *Supervisor) passportOf(a *fleet.Agent) (p api.Passport, all []program.File, err error) {
	place := a.Place()
	p = api.Passport{
		Name: a.Name, Program: string(a.Home.Kind()), Session: place.Session, Flags: describe(a, s.fleet).Flags, Unread: s.fleet.Unread(a, a.LastTurn(false)),
		Workspace: a.Workspace, Cwd: a.Relocated(place.Dir), Home: s.fleet.Config.Home, InBase: a.Workspace == s.fleet.UsualWorkspace(a),
	}
	// The config stays behind, so what it has taken away goes along as the agent's own flags.
	configured := s.fleet.Settings(a, nil).Flags
	p.Flags, p.Configured = a.Home.MergeFlags(a.Home.Restrictions(configured), p.Flags), optionNames(configured)
	if a.PinErr != nil && a.Session() == "" {
		return p, nil, api.WithCode(api.ExitUsage, a.PinErr)
	}
	if p.Session == "" {
		if p.Session, _, err = s.fleet.Choose(a, a.Home); !a.Home.Sessions().Has(p.Session) {
			p.Session = ""
		}
	}
	if err = cmp.Or(err, s.checkNotReshaping(a.Name), fleet.CheckHistory(a.Home, a.Name, p.Session, a.Run), checkNoSecret(a.Name, p.Flags)); err != nil || p.Session == "" {
		return p, nil, err
	}
	all, err = a.Home.Sessions().Files(p.Session)
	for _, f := range all {
		stamp, _ := files.StampOf(a.Home.Home() + "/" + f.Path)
		p.Files, p.Bytes, p.HasHistory = p.Files+1, p.Bytes+stamp.Size, p.HasHistory || f.Transcript != "" && stamp.Size > 0
	}
	return p, all, cmp.Or(err, archive.CheckSize(p))
}

// checkNoSecret refuses a flag that holds a credential, as an inline MCP config may. Leaving
// it out instead could leave out a restriction.
func checkNoSecret(name string, flags []string) error {
	secret := regexp.MustCompile(`(?i)(token|secret|password|api[-_]?key|authorization)(["']?\s*[=:]\s*\S|\x00[^-])|://[^/\s:]+:[^/\s]+@`)
	if secret.MatchString(strings.Join(flags, "\x00")) {
		return api.Errorf(api.ExitUsage, "a flag of %s's seems to hold a credential, which must not leave this machine; move it into the config, and drop it with `ca restart %[1]s -- <its other flags>`", name)
	}
	return nil
}

// Export writes an agent's conversation and record as a tar stream. With the ticket of a
// move, the agent must have departed.
func (s *Supervisor) Export(ctx context.Context, name, ticket string, to io.Writer) error {
	if _, err := s.Known(name); err != nil {
		return err
	}
	// It takes no lock, which a slow reader would keep. An agent that has departed is fenced.
	a, err := s.look(ctx, name)
	if err != nil {
		return err
	}
	p, all, err := s.passportOf(a)
	switch away := a.Record.Away; {
	case err != nil:
	case ticket == "" && !p.HasHistory:
		err = fmt.Errorf("%s has no conversation to export yet; see `ca sessions %[1]s`", name)
	case ticket == "" && a.HasTurn():
		s.say("%s is in a turn, which goes on; the export has it as far as it has got", name)
	case ticket == "":
	case away == nil || away.Ticket != ticket || a.Running():
		err = fmt.Errorf("%s's move has been given up, or it has been started again; see `ca status %[1]s`", name)
	default:
		p.Tickets, p.Away, err = a.Record.Tickets, away, s.freeSession(ctx, a, a.Home, p.Session)
	}
	if err != nil {
		return err
	}
	return archive.Write(ctx, to, p, a.Home.Home(), all)
}
