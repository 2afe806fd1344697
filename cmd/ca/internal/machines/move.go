package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"ca/cmd/ca/internal/remote"
	"ca/internal/api"
)

// A move has no state here: each machine records its own part, so any ca that reaches both
// can finish it. The source is fenced before the agent stops, with a ticket, and the target
// either takes that ticket or refuses it for good. So the agent may start on only one of them.

type move struct {
	*Fleet
	api.Transfer
	source, target *machine
	passport       api.Passport
	// followed is true if the user has named only a copy that the agent left behind, and copied
	// once this run has handed the agent over.
	followed, copied bool
}

// MoveTo moves an agent to another machine, and may be run again. Moving it to the machine
// that it is leaving gives its move up.
func (f *Fleet) MoveTo(ctx context.Context, address string, how api.Transfer) api.Outcome {
	source, name, err := f.find(address)
	target, targetErr := f.machine(how.To)
	if err = cmp.Or(err, targetErr); err != nil {
		return api.Failure(name, err)
	}
	if how.Dir, err = f.path(target, how.Dir); err != nil {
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
	if m.passport, err = m.source.Passport(ctx, name); err != nil {
		return api.Outcome{}, unchanged(err)
	}
	if away := m.passport.Away; away != nil && (away.Arrived || m.source == m.target) {
		return m.fromCopy(ctx)
	}
	who, err := m.target.Identify(ctx)
	switch away := m.passport.Away; {
	case err != nil:
		return api.Outcome{}, unchanged(err)
	case m.source == m.target:
		return m.stay(ctx)
	case who.ID == m.passport.Machine:
		return api.Outcome{}, api.Errorf(api.ExitUsage, "nothing was changed: %s and %s seem to be one machine; if one is a copy of the other, remove machine-id from its ca state folder", m.source.name, m.target.name)
	case away != nil && away.Machine != who.ID:
		return api.Outcome{}, m.unfinished(fmt.Errorf("%s is on its way to %s", m.address(), away.To))
	}
	admission, err := m.target.Admit(ctx, m.passport, api.Import{Dir: m.Dir})
	switch {
	case err != nil:
		return api.Outcome{}, unchanged(err)
	case !admission.KeepsRecipes && !admission.Taken:
		return api.Outcome{}, api.Errorf(api.ExitUsage, "nothing was changed: the ca on %s is too old to keep an agent's restrictions; upgrade it there", m.target.name)
	case len(admission.Missing) > 0:
		return api.Outcome{}, m.errMissing(admission.Missing)
	}
	// Even after it has arrived, a restore plugin may have started its copy.
	before := m.passport.Away
	if err := m.depart(ctx, who); err != nil {
		return api.Outcome{}, err
	}
	// Another command may have brought it back meanwhile, which makes this a new move.
	if !admission.Taken || before.Ticket != m.passport.Away.Ticket {
		if admission.Receipt, err = m.handOver(ctx); err != nil {
			return api.Outcome{}, err
		}
		m.copied = true
	}
	return m.arrive(ctx, admission.Name)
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
	return api.Errorf(api.ExitUsage, "%s is only the copy of an agent that has moved to %s, and is no longer there; if it is gone for good, revive the copy with `ca move %[1]s --to %[3]s --revive`",
		m.address(), m.passport.Away.To, m.source.name)
}

// depart fences the agent, and stops it.
func (m *move) depart(ctx context.Context, target api.Identity) error {
	m.step("stopping it on " + m.source.name)
	// To the source, this machine is not "local".
	to := m.target.name
	if m.target.far == nil {
		to = target.Hostname
	}
	departed, err := m.source.Depart(ctx, m.passport.Name, api.Departure{To: to, Machine: target.ID, IsKnown: m.source.far == nil, Timeout: m.Timeout, Force: m.Force})
	if _, isLost := asUnreachable(err); err != nil && (isLost || m.isFenced(ctx)) {
		return m.unfinished(err)
	} else if err != nil {
		return err
	}
	if m.passport = departed; departed.Away == nil {
		return fmt.Errorf("%s's move was given up by another command", m.address())
	}
	return nil
}

// handOver copies the agent. If the target will not have it, it goes back.
func (m *move) handOver(ctx context.Context) (api.Receipt, error) {
	p := m.passport
	err := m.transfer(ctx)
	if err == nil {
		return api.Receipt{Taken: true, Name: p.Name}, nil
	}
	if _, isLost := asUnreachable(err); isLost || ctx.Err() != nil {
		return api.Receipt{}, m.unfinished(err)
	}
	receipt, refusalErr := m.target.Refuse(ctx, p.Name, p.Away.Ticket)
	switch {
	case refusalErr != nil:
		return receipt, m.unfinished(err)
	case receipt.Taken:
		return receipt, nil
	}
	back, backErr := m.giveUp(ctx)
	return receipt, errors.Join(fmt.Errorf("%w\n%s stays on %s", err, p.Name, m.source.name), backErr, back.Err)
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
// name is its name on the target.
func (m *move) arrive(ctx context.Context, name string) (api.Outcome, error) {
	p := m.passport
	settleErr := m.source.Settle(ctx, p.Name, p.Away.Ticket, true)
	if name == "" {
		return api.Outcome{}, m.errElsewhere()
	}
	o, err := m.start(ctx, name)
	switch address := api.Address(name, m.target.name); {
	case err != nil:
		return o, err
	case m.copied && p.HasHistory && o.Session != "" && o.Session != p.Session:
		return o, fmt.Errorf("%s has moved, but shows session %s and not %s; see `ca status %[1]s`", address, o.Session, p.Session)
	case settleErr != nil:
		return o, fmt.Errorf("%s has moved, but %s has not heard that; run the move again to tell it", address, m.source.name)
	}
	return o, nil
}

// start leaves an agent stopped that was so before its move.
func (m *move) start(ctx context.Context, name string) (api.Outcome, error) {
	m.step("starting it on " + m.target.name)
	o := m.target.BringBack(ctx, []string{name}, api.Resumption{Trust: m.Trust}, func(api.Outcome) {})[0]
	if lost, isLost := asUnreachable(o.Err); isLost {
		o.Err = lost
	}
	if o.Err != nil {
		return o, fmt.Errorf("%s has moved, but was not seen to start: %w\nrun the move again, or `ca resume %[1]s`", api.Address(name, m.target.name), o.Err)
	}
	if o.Result = "moved"; o.State == string(api.Stopped) {
		o.Result = "moved, and left stopped"
	}
	return o, nil
}

// stay is a move to the agent's own machine.
func (m *move) stay(ctx context.Context) (api.Outcome, error) {
	switch {
	case m.followed:
		// This is the same move again, which may have been cut short before the start.
		return m.start(ctx, m.passport.Name)
	case m.Dir != "":
		return m.target.Move(ctx, m.passport.Name, m.Dir, m.Force), nil
	}
	return m.report(ctx, "already there")
}

// report gives the agent as it stands on the source.
func (m *move) report(ctx context.Context, result string) (api.Outcome, error) {
	s, err := m.source.Status(ctx, m.passport.Name)
	return api.Outcome{Name: s.Name, Result: result, State: string(s.State), Detail: s.Reason, Session: string(s.Session), Workspace: s.Workspace}, err
}
