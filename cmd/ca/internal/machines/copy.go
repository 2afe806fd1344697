package machines

import (
	"cmp"
	"context"
	"errors"

	"ca/cmd/ca/internal/remote"
	"ca/internal/advice"
	"ca/internal/api"
)

// What a move does with the copy that an agent has left behind.

// fromCopy is a move of a fenced copy. If the agent has arrived elsewhere, it is moved from
// there. If it has not, and never will, the copy is the agent again.
func (m *move) fromCopy(ctx context.Context) (api.Outcome, error) {
	p := m.passport
	holder, receipt, err := m.refuseAnywhere(ctx)
	switch mayRevive := m.Revive && m.source == m.target; {
	case receipt.Name != "" && m.Revive:
		return api.Outcome{}, api.Errorf(api.ExitUsage, "%s is not gone: it went on as %s; leave out --revive",
			p.Name, api.Address(receipt.Name, holder.Name))
	case receipt.Name != "":
		if err := m.settle(ctx, true); err != nil {
			return api.Outcome{}, err
		}
		m.source, m.followed = holder, true
		return m.run(ctx, receipt.Name)
	case err == nil && !receipt.Taken && !p.Away.Arrived:
		// The target has refused the ticket for good.
	case mayRevive:
		m.say("if %s still runs on %s or elsewhere, there are now two", p.Name, p.Away.To)
	case err != nil:
		return api.Outcome{}, advice.Errorf("%s may be on %s: %w\nif that machine is gone for good, run %s",
			p.Name, p.Away.To, err, m.moveBack("--revive"))
	default:
		return api.Outcome{}, m.errElsewhere()
	}
	return m.giveUp(ctx)
}

// refuseAnywhere finds the machine that the agent has left for, whatever it is called here,
// and has it refuse the ticket.
func (m *move) refuseAnywhere(ctx context.Context) (*machine, api.Receipt, error) {
	p := m.passport
	parts, _ := m.split(nil, m.all)
	identities, err := parallel(parts, func(on part) (api.Identity, error) {
		on.urge(remote.Named)
		return ask(ctx, on.machine, api.IdentifyVerb.For())
	})
	for i, who := range identities {
		if who.ID == p.Away.Machine {
			receipt, err := ask(ctx, parts[i].machine, api.RefuseVerb.For(p.Name).With(p.Away.Ticket))
			return parts[i].machine, receipt, err
		}
	}
	unlisted := errors.New("it is none of this config's machines; add it, or run this there")
	return nil, api.Receipt{}, cmp.Or(err, unlisted)
}

// giveUp lifts the fence, and starts the agent again if it ran.
func (m *move) giveUp(ctx context.Context) (api.Outcome, error) {
	p := m.passport
	if err := m.settle(ctx, false); err != nil {
		return api.Outcome{}, err
	}
	if p.Away.Drain != nil {
		return m.report(ctx, "kept, and left drained")
	}
	m.step("starting it again on " + m.source.Name)
	o := m.source.resume(ctx, p.Name, api.Resumption{})
	if o.Err == nil {
		o.Result = "kept"
	}
	return o, nil
}
