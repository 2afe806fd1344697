package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/supervisor/internal/fleet"
)

// Whether an agent from elsewhere may come to this machine, and where it will work.

// Admit says whether a move could end here, and changes nothing.
func (s *Supervisor) Admit(ctx context.Context, p api.Passport, how api.Import) (answer api.Admission, err error) {
	answer.Hostname, _ = os.Hostname()
	if answer.Machine, err = s.fleet.State.ID(); err != nil || answer.Machine == p.Machine || p.Away != nil && p.Away.Machine != answer.Machine {
		return answer, err
	}
	a, err := s.look(ctx, p.Name)
	if err != nil {
		return answer, err
	}
	if answer.Taken = p.Away != nil && s.hasTaken(p.Away.Ticket); answer.Taken {
		return answer, nil
	}
	arrival, err := s.planArrival(ctx, a, p, how)
	if answer.Missing = arrival.missing; err != nil || len(answer.Missing) > 0 {
		return answer, err
	}
	// All that a start would check is checked before the agent is stopped on its own machine.
	a.Record.Away, a.Record.Incoming, a.Record.Drain, a.Workspace = nil, false, nil, arrival.workspace
	_, err = s.prepare(ctx, a, Launch{Flags: append([]string{}, p.Flags...)})
	return answer, err
}

// Refuse makes sure that a move never arrives here, unless it has already.
func (s *Supervisor) Refuse(ctx context.Context, name, ticket string) (wasTaken bool, _ error) {
	err := s.withAgent(ctx, name, func(*fleet.Agent) error {
		if wasTaken = s.hasTaken(ticket); wasTaken {
			return nil
		}
		return s.fleet.State.RefuseTicket(ticket)
	})
	return wasTaken, err
}

// hasTaken reports whether a move has brought an agent here. It may have been renamed since.
func (s *Supervisor) hasTaken(ticket string) bool {
	recorded, _ := s.fleet.State.Names()
	return ticket != "" && slices.ContainsFunc(recorded, func(name string) bool {
		r, _ := s.fleet.State.Record(name)
		return slices.Contains(r.Tickets, ticket)
	})
}

// arrival is where an agent is to work here.
type arrival struct {
	workspace, cwd string
	missing        []Move
}

// planArrival gives a, which is whatever has the name here, the passport's program.
func (s *Supervisor) planArrival(ctx context.Context, a *fleet.Agent, p api.Passport, how api.Import) (arrival, error) {
	err := cmp.Or(s.checkNotMigrating(), s.checkNotReshaping(a.Name), checkVacant(a, p), s.fleet.Require(a, p.Program), a.Home.CheckFlags(p.Flags))
	if err != nil {
		return arrival{}, api.WithCode(max(api.CodeOf(err), api.ExitUsage), err)
	}
	if p.Session != "" {
		_, heldErr := s.awaitUnheld(ctx, a, a.Home, p.Session)
		if err := cmp.Or(checkUnpinned(a, p.Session), heldErr); err != nil {
			return arrival{}, err
		}
	}
	counterpart := func(path string) string {
		if below, isInHome := files.Under(p.Home, path); isInHome {
			return filepath.Join(s.fleet.Config.Home, below)
		}
		return path
	}
	to := arrival{workspace: cmp.Or(how.Dir, counterpart(p.Workspace))}
	switch own := s.fleet.Config.Dir(a.Name); {
	case own != "" && how.Dir != "" && !files.Same(own, how.Dir):
		return to, api.Errorf(api.ExitUsage, "[agents.%s] in %s gives it the folder %s; change that, or leave out --dir", a.Name, s.fleet.Config.Path, own)
	case how.Dir == "" && (s.hasWorkspace(a) || p.InBase):
		to.workspace = a.Workspace
	}
	below, isInside := files.Under(p.Workspace, p.Cwd)
	if to.cwd = filepath.Join(to.workspace, below); !isInside && how.Dir == "" {
		to.cwd = counterpart(p.Cwd)
	}
	for _, folder := range []Move{{From: p.Workspace, To: to.workspace}, {From: p.Cwd, To: to.cwd}} {
		switch err := files.CheckDir(folder.To); {
		case files.Missing(err) && (len(to.missing) == 0 || !isInside && how.Dir == ""):
			to.missing = append(to.missing, folder)
		case err != nil && !files.Missing(err):
			return to, fmt.Errorf("cannot use %w", err)
		}
	}
	return to, nil
}

// checkVacant passes a name that is free here, or that is this very agent's.
func checkVacant(a *fleet.Agent, p api.Passport) error {
	away := a.Record.Away
	switch {
	case a.Running():
		return api.Errorf(api.ExitBusy, "an agent named %s is running here; stop it, or rename one of the two", a.Name)
	case away != nil && slices.Contains(p.Tickets, away.Ticket):
		// It is on its way back.
	case away != nil:
		return fmt.Errorf("the name %s is that of an agent that has moved from here to %s; free it with `ca forget %[1]s`, or bring that one back with `ca move`", a.Name, away.To)
	case a.PinErr != nil || a.Pin != "" && a.Pin != p.Session && !a.Record.Incoming:
		return fmt.Errorf("there is an agent named %s here already, on another conversation; rename one of the two, or `ca forget %[1]s`", a.Name)
	}
	return nil
}
