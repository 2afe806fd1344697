package remote

import (
	"context"
	"errors"
	"fmt"

	"ca/internal/api"
)

// The verbs that change agents.

var upVerb = define("up", Acts, func(c *farCall, a args[api.Launch]) ([]outcome, error) {
	a.How.Dir = c.path(a.How.Dir)
	all, err := c.Up(c.ctx, a.Agents, a.How, func(o api.Outcome) { c.emitOutcomes(o) })
	return packOutcomes(all...), err
})

// Up implements api.Fleet.
func (c *Client) Up(ctx context.Context, agents []string, opts api.Launch, done func(api.Outcome)) ([]api.Outcome, error) {
	all, err := upVerb.call(ctx, c, args[api.Launch]{Agents: agents, How: opts}, c.eachOutcome(done))
	if _, isLost := errors.AsType[*Unreachable](err); err != nil && !isLost {
		return nil, err
	}
	return c.outcomesOf(agents...)(all, err), nil
}

var stopVerb = define("stop", Acts, func(c *farCall, a args[bool]) ([]outcome, error) {
	return packOutcomes(c.Stop(c.ctx, a.Agents, a.How)...), nil
})

// Stop implements api.Fleet.
func (c *Client) Stop(ctx context.Context, agents []string, force bool) []api.Outcome {
	return c.outcomesOf(agents...)(stopVerb.onEach(ctx, c, agents, force))
}

var sleepVerb = define("sleep", Acts, func(c *farCall, a args[bool]) ([]outcome, error) {
	return packOutcomes(c.Sleep(c.ctx, a.Agents, a.How)...), nil
})

// Sleep implements api.Fleet.
func (c *Client) Sleep(ctx context.Context, agents []string, force bool) []api.Outcome {
	return c.outcomesOf(agents...)(sleepVerb.onEach(ctx, c, agents, force))
}

var restartVerb = define("restart", Acts, func(c *farCall, a args[api.Roll]) ([]outcome, error) {
	return packOutcomes(c.Restart(c.ctx, a.Name, a.How.Flags, a.How.Force)), nil
})

// Restart implements api.Fleet.
func (c *Client) Restart(ctx context.Context, name string, flags []string, force bool) api.Outcome {
	return c.outcomesOf(name)(restartVerb.on(ctx, c, name, api.Roll{Flags: flags, Force: force}))[0]
}

var rollVerb = define("roll", Acts, func(c *farCall, a args[api.Roll]) ([]outcome, error) {
	a.How.Progress = func(all []api.Outcome) { c.emitOutcomes(all...) }
	all, err := c.RestartInTurn(c.ctx, a.Agents, a.How)
	return packOutcomes(all...), err
})

// RestartInTurn implements api.Fleet.
func (c *Client) RestartInTurn(ctx context.Context, agents []string, how api.Roll) ([]api.Outcome, error) {
	all, err := rollVerb.call(ctx, c, args[api.Roll]{Agents: agents, How: how}, stream{visit: func(i item) error {
		if how.Progress != nil {
			how.Progress(c.unpack(i.Outcomes))
		}
		return nil
	}})
	return c.unpack(all), err
}

var renewVerb = define("renew", Acts, func(c *farCall, a args[api.Renewal]) ([]outcome, error) {
	return packOutcomes(c.Renew(c.ctx, a.Name, a.How)), nil
})

// Renew implements api.Fleet.
func (c *Client) Renew(ctx context.Context, name string, how api.Renewal) api.Outcome {
	return c.outcomesOf(name)(renewVerb.on(ctx, c, name, how))[0]
}

var pinVerb = define("pin", Acts, func(c *farCall, a args[string]) (none, error) { return none{}, c.Pin(c.ctx, a.Name, a.How) })

// Pin implements api.Fleet.
func (c *Client) Pin(ctx context.Context, name, prefix string) error {
	_, err := pinVerb.on(ctx, c, name, prefix)
	return err
}

var unlistVerb = define("unlist", Acts, func(c *farCall, a args[none]) (api.Forgotten, error) { return c.Unlist(c.ctx, a.Name) })

// Unlist implements api.Fleet.
func (c *Client) Unlist(ctx context.Context, name string) (api.Forgotten, error) {
	return unlistVerb.on(ctx, c, name, none{})
}

// reshapeHow has the new name or the new folder.
type reshapeHow struct {
	To    string
	Force bool
	Fork  api.Fork
}

var renameVerb = define("rename", Acts, func(c *farCall, a args[reshapeHow]) ([]outcome, error) {
	return packOutcomes(c.Rename(c.ctx, a.Name, a.How.To, a.How.Force)), nil
})

// Rename implements api.Fleet.
func (c *Client) Rename(ctx context.Context, from, to string, force bool) api.Outcome {
	return c.outcomesOf(from)(renameVerb.on(ctx, c, from, reshapeHow{To: to, Force: force}))[0]
}

var forkVerb = define("fork", Acts, func(c *farCall, a args[reshapeHow]) ([]outcome, error) {
	a.How.Fork.Dir = c.path(a.How.Fork.Dir)
	return packOutcomes(c.Fork(c.ctx, a.Name, a.How.To, a.How.Fork)), nil
})

// Fork implements api.Fleet.
func (c *Client) Fork(ctx context.Context, from, to string, how api.Fork) api.Outcome {
	return c.outcomesOf(to)(forkVerb.on(ctx, c, from, reshapeHow{To: to, Fork: how}))[0]
}

var moveVerb = define("move", Acts, func(c *farCall, a args[reshapeHow]) ([]outcome, error) {
	return packOutcomes(c.Move(c.ctx, a.Name, c.path(a.How.To), a.How.Force)), nil
})

// Move implements api.Fleet.
func (c *Client) Move(ctx context.Context, name, dir string, force bool) api.Outcome {
	return c.outcomesOf(name)(moveVerb.on(ctx, c, name, reshapeHow{To: dir, Force: force}))[0]
}

var sendVerb = define("send", Acts, func(c *farCall, a args[api.Message]) (api.Sent, error) {
	a.How.Arrived = func(sent api.Sent) { _ = c.emit(item{Sent: &sent}) }
	return c.Send(c.ctx, a.Name, a.How)
})

// Send implements api.Fleet. If the link drops, it says what is known of the message.
func (c *Client) Send(ctx context.Context, name string, m api.Message) (api.Sent, error) {
	// JSON would change what is not UTF-8.
	if err := api.CheckText(m.Text); err != nil {
		return api.Sent{}, api.WithCode(api.ExitUsage, err)
	}
	var arrived *api.Sent
	sent, err := sendVerb.call(ctx, c, args[api.Message]{Name: name, How: m}, stream{visit: func(i item) error {
		if arrived = i.Sent; arrived != nil && m.Arrived != nil {
			m.Arrived(*arrived)
		}
		return nil
	}})
	address := api.Address(name, c.route.Name)
	switch lost, isLost := errors.AsType[*Unreachable](err); {
	case !isLost:
		return sent, err
	case !lost.Dropped:
		return sent, fmt.Errorf("nothing was sent to %s: %w", address, err)
	case arrived == nil:
		return sent, fmt.Errorf("%w, so it is unknown whether the message arrived; look at `ca log %s` before you send it again", lost, address)
	case m.Wait:
		return *arrived, fmt.Errorf("the message arrived, but its reply was not seen: %w; read it later with `ca log %s --reply`", lost, address)
	}
	return *arrived, nil
}

var answerVerb = define("answer", Acts, func(c *farCall, a args[api.Answer]) (api.Answered, error) { return c.Answer(c.ctx, a.Name, a.How) })

// Answer implements api.Fleet.
func (c *Client) Answer(ctx context.Context, name string, answer api.Answer) (api.Answered, error) {
	if err := api.CheckText(answer.Text); err != nil {
		return api.Answered{}, api.WithCode(api.ExitUsage, err)
	}
	return answerVerb.on(ctx, c, name, answer)
}

var interruptVerb = define("interrupt", Acts, func(c *farCall, a args[none]) ([]outcome, error) {
	return packOutcomes(c.Interrupt(c.ctx, a.Agents)...), nil
})

// Interrupt implements api.Fleet.
func (c *Client) Interrupt(ctx context.Context, agents []string) []api.Outcome {
	return c.outcomesOf(agents...)(interruptVerb.onEach(ctx, c, agents, none{}))
}

func examine(c *farCall, a args[api.Examination]) (api.Report, error) { return c.Examine(c.ctx, a.How) }

var examineVerb, fixVerb = define("examine", Looks, examine), define("fix", Acts, examine)

// Examine implements api.Fleet.
func (c *Client) Examine(ctx context.Context, how api.Examination) (api.Report, error) {
	v := examineVerb
	if how.Fix {
		v = fixVerb
	}
	report, err := v.on(ctx, c, "", how)
	c.adviseOn(report.Findings)
	return report, err
}

func (c *Client) adviseOn(found []api.Finding) {
	for i, f := range found {
		found[i].Evidence, found[i].Action = c.advise(f.Evidence), c.advise(f.Action)
	}
}

var repairVerb = define("repair", Acts, func(c *farCall, a args[bool]) (api.Repaired, error) { return c.Repair(c.ctx, a.Name, a.How) })

// Repair implements api.Fleet.
func (c *Client) Repair(ctx context.Context, name string, dryRun bool) (api.Repaired, error) {
	return repairVerb.on(ctx, c, name, dryRun)
}

var drainVerb = define("drain", Acts, func(c *farCall, a args[api.Drain]) ([]api.Draining, error) {
	a.How.Progress = func(rows []api.Draining) { _ = c.emit(item{Draining: rows}) }
	return c.Drain(c.ctx, a.Agents, a.How)
})

// Drain implements api.Fleet.
func (c *Client) Drain(ctx context.Context, agents []string, how api.Drain) ([]api.Draining, error) {
	return drainVerb.call(ctx, c, args[api.Drain]{Agents: agents, How: how}, stream{visit: func(i item) error {
		if how.Progress != nil {
			how.Progress(i.Draining)
		}
		return nil
	}})
}

var checkDrainedVerb = define("check-drained", Acts, func(c *farCall, a args[bool]) (api.Remains, error) {
	return c.CheckDrained(c.ctx, a.Agents, a.How)
})

// CheckDrained implements api.Fleet.
func (c *Client) CheckDrained(ctx context.Context, agents []string, force bool) (api.Remains, error) {
	remains, err := checkDrainedVerb.onEach(ctx, c, agents, force)
	c.adviseOn(remains.Findings)
	return remains, err
}

type migrateHow struct {
	From, To string
	DryRun   bool
}

var migrateVerb = define("migrate", Acts, func(c *farCall, a args[migrateHow]) (api.Migrated, error) {
	return c.Migrate(c.ctx, c.path(a.How.From), c.path(a.How.To), a.How.DryRun)
})

// Migrate implements api.Fleet.
func (c *Client) Migrate(ctx context.Context, from, to string, dryRun bool) (api.Migrated, error) {
	migrated, err := migrateVerb.on(ctx, c, "", migrateHow{from, to, dryRun})
	for i, warning := range migrated.Warnings {
		migrated.Warnings[i] = c.quote(warning)
	}
	return migrated, err
}

var bringBackVerb = define("bring-back", Acts, func(c *farCall, a args[api.Resumption]) ([]outcome, error) {
	return packOutcomes(c.BringBack(c.ctx, a.Agents, a.How, func(o api.Outcome) { c.emitOutcomes(o) })...), nil
})

// BringBack implements api.Fleet.
func (c *Client) BringBack(ctx context.Context, agents []string, how api.Resumption, done func(api.Outcome)) []api.Outcome {
	return c.outcomesOf(agents...)(bringBackVerb.call(ctx, c, args[api.Resumption]{Agents: agents, How: how}, c.eachOutcome(done)))
}
