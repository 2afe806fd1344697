package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// Holds are what keeps one agent from starting, gravest first.
type Holds []api.Hold

// Only returns those of the given kinds.
func (h Holds) Only(kinds ...api.HoldKind) Holds {
	return slices.DeleteFunc(slices.Clone(h), func(hold api.Hold) bool { return !slices.Contains(kinds, hold.Kind) })
}

// Without returns all but those of the given kinds.
func (h Holds) Without(kinds ...api.HoldKind) Holds {
	return slices.DeleteFunc(slices.Clone(h), func(hold api.Hold) bool { return slices.Contains(kinds, hold.Kind) })
}

// Err is the refusal that the first of them gives, and nil if there is none.
func (h Holds) Err() error {
	if len(h) == 0 {
		return nil
	}
	return advice.With(errors.New(h[0].Cause+"; "+h[0].Remedy), h[0].Advice()...)
}

// HoldTable is every hold on the fleet, at one moment.
type HoldTable struct {
	// OnAll are those on every agent.
	OnAll    Holds
	reshapes []state.Reshape
}

// Holds reads the table.
func (c *Core) Holds() (t HoldTable) {
	migration, migrationErr := c.State.Migration()
	if migration != nil {
		finish := advice.CA("migrate", migration.Old, migration.New)
		t.OnAll = Holds{hold(api.HoldMigration, "a migration was interrupted", "finish it with %s", finish)}
	}
	reshapes, err := c.State.Reshapes()
	t.reshapes = reshapes
	if err := cmp.Or(migrationErr, err); err != nil {
		t.OnAll = append(t.OnAll, api.Hold{Kind: api.HoldUnreadable, Cause: err.Error(), Remedy: "nothing can start until then"})
	}
	return t
}

// Named returns the holds on a name that are stored apart from its record, and never nil.
func (t HoldTable) Named(name string) Holds {
	all := Holds{}
	for _, r := range t.reshapes {
		if r.Holds(name) {
			all = append(all, ReshapeHold(r))
		}
	}
	return append(all, t.OnAll...)
}

// Of returns all the holds on an agent, and never nil.
func (t HoldTable) Of(a *fleet.Agent) Holds {
	all := append(t.Named(a.Name), transitHolds(a)...)
	switch resume := advice.CA("resume", a.Name); {
	case a.Record.Drain == nil:
	case a.Running():
		cause := a.Name + " runs, but is marked as drained, as when a drain or a resume is cut short"
		all = append(all, hold(api.HoldDrain, cause, "clear that with %s", resume))
	default:
		const remedy = "once its workspace is in place, bring it back with %s"
		all = append(all, hold(api.HoldDrain, a.Name+" is drained", remedy, resume))
	}
	if a.NeedsSetup() {
		all = append(all, hold(api.HoldSetup, "on_create has yet to succeed", "%s runs it", advice.CA("up", a.Name)))
	}
	return all
}

// CheckFree is asked before every start. It fails if the agent is held by anything but the kinds that
// the caller is finishing. Any start finishes a setup.
func (c *Core) CheckFree(a *fleet.Agent, finishing ...api.HoldKind) error {
	return cmp.Or(a.RecordErr, c.Holds().Of(a).Without(finishing...).Without(api.HoldSetup).Err())
}

// CheckHere fails for an agent that is on another machine, or on its way to or from one.
func CheckHere(a *fleet.Agent) error { return transitHolds(a).Err() }

// AwaitHolds waits for a command that holds the agent and is still under way, so that only one that
// was interrupted is called unfinished. Such a command has the agent's lock.
func (c *Core) AwaitHolds(ctx context.Context, name string) error {
	if len(c.Holds().Named(name)) == 0 {
		return nil
	}
	unlock, err := c.Locks.Agent(ctx, name)
	if err == nil {
		unlock()
	}
	return err
}

// hold makes one whose remedy is a format for its command.
func hold(kind api.HoldKind, cause, remedy string, command advice.Command) api.Hold {
	return api.Hold{Kind: kind, Cause: cause, Command: command, Remedy: fmt.Sprintf(remedy, command)}
}

// ReshapeHold returns the hold of a rename, a fork or a move that is unfinished.
func ReshapeHold(r state.Reshape) api.Hold {
	cause := fmt.Sprintf("a %s of %s is unfinished", r.Verb, r.From)
	h := hold(api.HoldKind(r.Verb), cause, "finish it with %s", r.Command())
	switch r.Verb {
	case state.Fork:
		h.GiveUp = advice.CA("forget", r.To)
		h.Remedy += ", or give it up with " + h.GiveUp.String()
	case state.Relocate:
		h.Remedy += ", or move it elsewhere"
	}
	return h
}

func transitHolds(a *fleet.Agent) Holds {
	away := a.Record.Away
	switch {
	case a.Record.Incoming:
		h := api.Hold{Kind: api.HoldArrival, Cause: a.Name + " has not finished arriving", GiveUp: advice.CA("forget", a.Name)}
		h.Remedy = "run its move or its import again, or give that up with " + h.GiveUp.String()
		return Holds{h}
	case away == nil:
		return nil
	}
	// Only a config that has the other machine can reach it.
	moving := a.Name + " is moving to " + away.To
	moved := a.Name + " has moved to " + away.To + ", and only its copy is here"
	there := api.Address(a.Name, away.To)
	switch {
	case away.Arrived && away.IsKnown:
		back := advice.CA("move", there, "--to", api.Local)
		return Holds{hold(api.HoldFence, moved, "use "+there+", or move it back with %s", back)}
	case away.Arrived:
		return Holds{{Kind: api.HoldFence, Cause: moved, Remedy: "use it there, or move it back"}}
	case away.IsKnown:
		h := hold(api.HoldDeparture, moving, "finish that with %s", advice.CA("move", a.Name, "--to", away.To))
		h.GiveUp = advice.CA("move", a.Name, "--to", api.Local)
		h.Remedy += ", or give it up with " + h.GiveUp.String()
		return Holds{h}
	}
	const remedy = "run that move again to finish it, or give it up by moving it --to the machine that it is leaving"
	return Holds{{Kind: api.HoldDeparture, Cause: moving, Remedy: remedy}}
}
