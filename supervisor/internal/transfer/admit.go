package transfer

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
)

// Whether an agent from elsewhere may come to this machine, and where it will work.

// Admit says whether a move could end here, and changes nothing.
func (t *Transfer) Admit(ctx context.Context, application api.Application) (answer api.Admission, err error) {
	p, how := application.Passport, application.Import
	answer.KeepsRecipes = true
	if p.Away != nil {
		answer.Receipt, err = t.receiptOf(p.Away.Ticket)
		if err != nil || answer.Taken {
			return answer, err
		}
	}
	a, err := t.Look(ctx, p.Name)
	if err != nil {
		return answer, err
	}
	arrival, err := t.planArrival(ctx, a, p, how)
	answer.Missing = arrival.missing
	if err != nil || len(answer.Missing) > 0 {
		return answer, err
	}
	// All that a start would check is checked before the agent is stopped on its own machine.
	next, err := t.recipeOfMove(a, p, arrival)
	if err != nil {
		return answer, err
	}
	a.Record.Away, a.Record.Incoming, a.Record.Drain, a.Workspace = nil, false, nil, arrival.workspace
	_, err = t.planner.Prepare(ctx, a, launch.Order{Launch: api.Launch{Flags: next.Own()}})
	if err == nil {
		t.planner.SayChanges(a, p.Recipe.Relocated(files.Exists, t.movesTo(p, arrival)...), p.Recipe.Settings, next)
	}
	return answer, err
}

// Refuse makes sure that a move never arrives here, unless it has already.
func (t *Transfer) Refuse(ctx context.Context, name, ticket string) (receipt api.Receipt, _ error) {
	err := t.WithAgent(ctx, name, func(a *fleet.Agent) (err error) {
		receipt, err = t.receiptOf(ticket)
		if err != nil || receipt.Taken {
			return err
		}
		r := a.Record
		if err := t.State.SealTicket(ticket, state.Refused); err != nil || r.IncomingTicket != ticket {
			return err
		}
		// Its import was cut short, and will never be finished.
		r.Incoming, r.IncomingTicket = false, ""
		if r.Workspace == "" {
			return t.DropFiles(a, "")
		}
		return t.SaveRecord(a, r)
	})
	return receipt, err
}

// receiptOf looks in the records, since one write both takes a ticket and lets the agent start.
// A ticket is sealed before its record goes.
func (t *Transfer) receiptOf(ticket string) (api.Receipt, error) {
	recorded, unread := t.State.Names()
	for _, name := range recorded {
		r, err := t.State.Record(name)
		unread = cmp.Or(unread, err)
		if slices.Contains(r.Tickets, ticket) {
			return api.Receipt{Taken: true, Name: name}, nil
		}
	}
	fate, err := t.State.FateOf(ticket)
	if fate == "" {
		err = cmp.Or(err, unread)
	}
	return api.Receipt{Taken: fate == state.Taken}, err
}

// arrival is where an agent is to work here.
type arrival struct {
	workspace, cwd string
	missing        []api.Move
}

// planArrival gives a, which is whatever has the name here, the passport's program.
func (t *Transfer) planArrival(ctx context.Context, a *fleet.Agent, p api.Passport, how api.Import) (arrival, error) {
	err := cmp.Or(t.Holds().Named(a.Name).Err(), checkVacant(a, p), t.Require(a, p.Program))
	if err != nil {
		return arrival{}, api.WithCode(max(api.CodeOf(err), api.ExitUsage), err)
	}
	if p.Session != "" {
		_, heldErr := t.AwaitUnheld(ctx, a, a.Home, p.Session)
		if err := cmp.Or(core.CheckUnpinned(a, p.Session, t.formerNames(a, p)...), heldErr); err != nil {
			return arrival{}, err
		}
	}
	counterpart := func(path string) string {
		if below, isInHome := files.Under(p.Home, path); isInHome {
			return filepath.Join(t.Config.Home, below)
		}
		return path
	}
	to := arrival{workspace: cmp.Or(how.Dir, counterpart(p.Workspace))}
	switch own := t.Config.Dir(a.Name); {
	case own != "" && how.Dir != "" && !files.Same(own, how.Dir):
		return to, api.Errorf(api.ExitUsage, "[agents.%s] in %s gives it the folder %s; change that, or leave out --dir",
			a.Name, t.Config.Path, own)
	case how.Dir == "" && (t.planner.HasWorkspace(a) || p.InBase):
		to.workspace = a.Workspace
	}
	below, isInside := files.Under(p.Workspace, p.Cwd)
	switch {
	case isInside:
		to.cwd = filepath.Join(to.workspace, below)
	case how.Dir != "":
		to.cwd = to.workspace
	default:
		to.cwd = counterpart(p.Cwd)
	}
	if p.Anchor != "" && files.Exists(p.Anchor) && files.Differ(p.Anchor, to.cwd) {
		return to, api.WithCode(api.ExitUsage, fleet.ErrAnchored(a.Home, a.Name, p.Anchor))
	}
	for _, folder := range []api.Move{{From: p.Workspace, To: to.workspace}, {From: p.Cwd, To: to.cwd}} {
		switch err := files.CheckDir(folder.To); {
		case files.Missing(err) && (len(to.missing) == 0 || !isInside && to.cwd != to.workspace):
			to.missing = append(to.missing, folder)
		case err != nil && !files.Missing(err):
			return to, fmt.Errorf("cannot use %w", err)
		}
	}
	return to, nil
}

// formerNames returns the copies that the agent has left here under other names than it has now.
func (t *Transfer) formerNames(a *fleet.Agent, p api.Passport) []string {
	recorded, _ := t.State.Names()
	return slices.DeleteFunc(recorded, func(name string) bool {
		r, _ := t.State.Record(name)
		return name == a.Name || r.Away == nil || !slices.Contains(p.Tickets, r.Away.Ticket)
	})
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
		return advice.Errorf("the name %s is that of an agent that has moved from here to %s; free it with %s, or rename the other",
			a.Name, away.To, advice.CA("forget", a.Name))
	case a.PinErr != nil || a.Pin != "" && a.Pin != p.Session && !a.Record.Incoming:
		return advice.Errorf("there is an agent named %s here already, on another conversation; rename one of the two, or %s",
			a.Name, advice.CA("forget", a.Name))
	}
	return nil
}
