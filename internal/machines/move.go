package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"ca/internal/api"
	"ca/internal/remote"
)

// A move has no state here: each machine records its own part, so any ca that reaches both
// can finish it. The source is fenced before the agent stops, with a ticket, and the target
// either takes that ticket or refuses it for good. So the agent may start on only one of them.

type move struct {
	*Fleet
	api.Transfer
	source, target *machine
	passport       api.Passport
}

// MoveTo moves an agent to another machine, and may be run again. Moving it to the machine
// that it is leaving gives its move up.
func (f *Fleet) MoveTo(ctx context.Context, address string, how api.Transfer) api.Outcome {
	source, name, err := f.find(address)
	target, targetErr := f.machine(how.To)
	if err = cmp.Or(err, targetErr); err != nil {
		return api.Failure(name, err)
	}
	m := &move{Fleet: f, Transfer: how, source: source, target: target}
	o, err := m.run(ctx, name)
	if err != nil {
		return source.labelled(api.Failure(name, err))[0]
	}
	return target.labelled(o)[0]
}

func (m *move) step(what string) { m.Progress(what, 0, 0) }

func (m *move) run(ctx context.Context, name string) (_ api.Outcome, err error) {
	m.step("checking " + m.target.name)
	if m.Dir, err = m.path(m.target, m.Dir); err != nil {
		return api.Outcome{}, err
	}
	if m.passport, err = m.source.Passport(ctx, name); err != nil {
		return api.Outcome{}, unchanged(err)
	}
	admission, err := m.target.Admit(ctx, m.passport, api.Import{Dir: m.Dir})
	switch away := m.passport.Away; {
	case err != nil:
		return api.Outcome{}, unchanged(err)
	case admission.Machine == m.passport.Machine:
		return m.stay(ctx)
	case len(admission.Missing) > 0:
		return api.Outcome{}, m.errMissing(admission.Missing)
	case away != nil && away.Arrived && !admission.Taken:
		return api.Outcome{}, m.errElsewhere()
	case !admission.Taken:
		if err := m.leave(ctx, admission); err != nil {
			return api.Outcome{}, err
		}
	}
	return m.arrive(ctx)
}

// unchanged drops the doubt from the error of a step that changes nothing.
func unchanged(err error) error {
	if lost, isLost := asUnreachable(err); isLost {
		return fmt.Errorf("nothing was changed: %w", lost)
	}
	return err
}

// unfinished is the error of a step after which the source may be fenced.
func (m *move) unfinished(err error) error {
	if lost, isLost := asUnreachable(err); isLost {
		err = lost
	} else if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	return fmt.Errorf("%w\nthe move is unfinished, and nothing is lost: run it again, or give it up with `ca move %s --to %s`", err, m.address(), m.source.name)
}

func (m *move) address() string { return api.Address(m.passport.Name, m.source.name) }

func (m *move) errMissing(folders []api.Move) error {
	var commands []string
	for _, folder := range folders {
		commands = append(commands, "  "+remote.Rsync(m.source.far, folder.From, m.target.far, folder.To))
	}
	return api.Errorf(api.ExitUsage, "nothing was changed: %s has no folder %s; give another with --dir, or copy it first:\n%s", m.target.name, folders[0].To, strings.Join(commands, "\n"))
}

func (m *move) errElsewhere() error {
	return api.Errorf(api.ExitUsage, "%s is only the copy of an agent that has moved to %s; move that one, or if it is gone for good, revive the copy with `ca move %[1]s --to %[3]s --force`",
		m.address(), m.passport.Away.To, m.source.name)
}

// leave fences the agent, stops it, and copies it. If the target will not have it, it goes back.
func (m *move) leave(ctx context.Context, admission api.Admission) error {
	m.step("stopping it on " + m.source.name)
	// To the source, this machine is not "local".
	to := m.target.name
	if m.target.far == nil {
		to = admission.Hostname
	}
	departed, err := m.source.Depart(ctx, m.passport.Name, api.Departure{To: to, Machine: admission.Machine, Timeout: m.Timeout, Force: m.Force})
	if _, isLost := asUnreachable(err); err != nil && (isLost || m.isFenced(ctx)) {
		return m.unfinished(err)
	} else if err != nil {
		return err
	}
	if m.passport = departed; departed.Away == nil {
		return fmt.Errorf("%s's move was given up by another command", m.address())
	}
	if err = m.transfer(ctx); err == nil {
		return nil
	}
	if _, isLost := asUnreachable(err); isLost || ctx.Err() != nil {
		return m.unfinished(err)
	}
	wasTaken, refusalErr := m.target.Refuse(ctx, departed.Name, departed.Away.Ticket)
	switch {
	case refusalErr != nil:
		return m.unfinished(err)
	case wasTaken:
		return nil
	}
	back, backErr := m.giveUp(ctx)
	return errors.Join(fmt.Errorf("%w\n%s stays on %s", err, departed.Name, m.source.name), backErr, back.Err)
}

func (m *move) isFenced(ctx context.Context) bool {
	now, err := m.source.Passport(context.WithoutCancel(ctx), m.passport.Name)
	return err != nil || now.Away != nil && !now.Away.Arrived
}

// transfer pipes the source's export into the target's import.
func (m *move) transfer(ctx context.Context) error {
	p := m.passport
	reader, writer := io.Pipe()
	exported := make(chan error, 1)
	go func() {
		err := m.source.Export(ctx, p.Name, p.Away.Ticket, &meter{Writer: writer, tell: func(sent int64) {
			m.Progress("copying its conversation", min(sent, p.Bytes), p.Bytes)
		}})
		exported <- err
		_ = writer.CloseWithError(err)
	}()
	o := m.target.Import(ctx, reader, api.Import{Dir: m.Dir, Ticket: p.Away.Ticket})
	_ = reader.Close()
	// An export that fails is the cause of the import's failure, and one that is cut off is its effect.
	if err := <-exported; o.Err != nil && err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return o.Err
}

type meter struct {
	io.Writer
	sent int64
	tell func(sent int64)
}

func (m *meter) Write(p []byte) (int, error) {
	n, err := m.Writer.Write(p)
	m.sent += int64(n)
	m.tell(m.sent)
	return n, err
}

// arrive starts the agent even if the source cannot be told, since that is fenced already.
func (m *move) arrive(ctx context.Context) (api.Outcome, error) {
	p := m.passport
	settleErr := m.source.Settle(ctx, p.Name, p.Away.Ticket, true)
	m.step("starting it on " + m.target.name)
	o := m.target.BringBack(ctx, []string{p.Name}, api.Resumption{Trust: m.Trust}, func(api.Outcome) {})[0]
	address := api.Address(p.Name, m.target.name)
	if lost, isLost := asUnreachable(o.Err); isLost {
		o.Err = lost
	}
	switch {
	case o.Err != nil:
		return o, fmt.Errorf("%s has moved, but was not seen to start: %w\nrun the move again, or `ca resume %[1]s`", address, o.Err)
	case !p.Away.Arrived && p.HasHistory && o.Session != "" && o.Session != p.Session:
		return o, fmt.Errorf("%s has moved, but shows session %s and not %s; see `ca status %[1]s`", address, o.Session, p.Session)
	case settleErr != nil:
		return o, fmt.Errorf("%s has moved, but %s has not heard that; run the move again to tell it", address, m.source.name)
	}
	if o.Result = "moved"; o.State == string(api.Stopped) {
		o.Result = "moved, and left stopped"
	}
	return o, nil
}

// stay is a move to the agent's own machine.
func (m *move) stay(ctx context.Context) (api.Outcome, error) {
	p := m.passport
	switch {
	case p.Away == nil && m.Dir != "":
		return m.target.Move(ctx, p.Name, m.Dir, m.Force), nil
	case p.Away == nil:
		status, err := m.source.Status(ctx, p.Name)
		return api.Outcome{Name: p.Name, Result: "already there", State: string(status.State), Detail: status.Reason, Session: string(status.Session), Workspace: p.Workspace}, err
	}
	holder, wasTaken, err := m.refuseAnywhere(ctx)
	switch {
	case wasTaken:
		// It has arrived, so this is a move back from there.
		if err := m.source.Settle(ctx, p.Name, p.Away.Ticket, true); err != nil {
			return api.Outcome{}, err
		}
		m.source = holder
		return m.run(ctx, p.Name)
	case m.Force:
		m.say("%s could not confirm that it has not got %s; if it has, there are now two", p.Away.To, p.Name)
	case err != nil:
		return api.Outcome{}, fmt.Errorf("%s may be on %s: %w\nif that machine is gone for good, add --force", p.Name, p.Away.To, err)
	case p.Away.Arrived:
		return api.Outcome{}, m.errElsewhere()
	}
	return m.giveUp(ctx)
}

// refuseAnywhere finds the machine that the agent has left for, whatever it is called here,
// and has it refuse the ticket.
func (m *move) refuseAnywhere(ctx context.Context) (_ *machine, wasTaken bool, _ error) {
	p := m.passport
	parts, _ := m.split(nil, m.all)
	// With a passport that is meant for nobody, a machine only says who it is.
	probe := api.Passport{Away: &api.Away{}}
	admissions, err := parallel(parts, func(on part) (api.Admission, error) {
		admission, err := on.Admit(ctx, probe, api.Import{})
		if lost, isLost := asUnreachable(err); isLost {
			err = lost
		}
		return admission, err
	})
	for i, admission := range admissions {
		if admission.Machine == p.Away.Machine {
			wasTaken, err := parts[i].Refuse(ctx, p.Name, p.Away.Ticket)
			return parts[i].machine, wasTaken, err
		}
	}
	return nil, false, cmp.Or(err, errors.New("it is none of this config's machines; add it, or run this there"))
}

// giveUp lifts the fence, and starts the agent again if it ran.
func (m *move) giveUp(ctx context.Context) (api.Outcome, error) {
	p := m.passport
	if err := m.source.Settle(ctx, p.Name, p.Away.Ticket, false); err != nil {
		return api.Outcome{}, err
	}
	m.step("starting it again on " + m.source.name)
	o := m.source.BringBack(ctx, []string{p.Name}, api.Resumption{}, func(api.Outcome) {})[0]
	if o.Err == nil {
		o.Result = "kept"
	}
	return o, nil
}
