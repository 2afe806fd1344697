package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"ca/cmd/ca/internal/remote"
	"ca/internal/advice"
	"ca/internal/api"
)

// A move has no state here: each machine records its own part, so any ca that reaches both
// can finish it. The source is fenced before the agent stops, with a ticket, and the target
// either takes that ticket or refuses it for good. So the agent may start on only one of them.

type move struct {
	*Set
	api.Transfer
	source, target *machine
	passport       api.Passport
	// followed is true if the user has named only a copy that the agent left behind, and copied
	// once this run has handed the agent over.
	followed, copied bool
}

// MoveTo moves an agent to another machine, and may be run again. Moving it to the machine
// that it is leaving gives its move up.
func (s *Set) MoveTo(ctx context.Context, address string, how api.Transfer) api.Outcome {
	source, name, err := s.find(address)
	target, targetErr := s.machine(how.To)
	if err := cmp.Or(err, targetErr); err != nil {
		return api.Failure(name, err)
	}
	m := &move{Set: s, Transfer: how, source: source, target: target}
	o, err := m.run(ctx, name)
	if err != nil {
		return failures([]string{name}, source.Label, err)[0]
	}
	o.Machine = target.Label
	return o
}

func (m *move) step(what string) { m.Progress(what, 0, 0) }

func (m *move) run(ctx context.Context, name string) (_ api.Outcome, err error) {
	m.step("checking " + m.target.Name)
	m.passport, err = ask(ctx, m.source, api.PassportVerb.For(name))
	if err != nil {
		return api.Outcome{}, unchanged(err)
	}
	if away := m.passport.Away; away != nil && (away.Arrived || m.source == m.target) {
		return m.fromCopy(ctx)
	}
	who, err := ask(ctx, m.target, api.IdentifyVerb.For())
	switch away := m.passport.Away; {
	case err != nil:
		return api.Outcome{}, unchanged(err)
	case m.source == m.target:
		return m.stay(ctx)
	case who.ID == m.passport.Machine:
		return api.Outcome{}, api.Errorf(api.ExitUsage, "nothing was changed: %s and %s seem to be one machine; "+
			"if one is a copy of the other, remove machine-id from its ca state folder", m.source.Name, m.target.Name)
	case away != nil && away.Machine != who.ID:
		return api.Outcome{}, m.unfinished(fmt.Errorf("%s is on its way to %s", m.address(), away.To))
	}
	application := api.Application{Passport: m.passport, Import: api.Import{Dir: m.Dir}}
	admission, err := ask(ctx, m.target, api.AdmitVerb.With(application))
	switch {
	case err != nil:
		return api.Outcome{}, unchanged(err)
	case !admission.KeepsRecipes && !admission.Taken:
		return api.Outcome{}, api.Errorf(api.ExitUsage,
			"nothing was changed: the ca on %s is too old to keep an agent's restrictions; upgrade it there",
			m.target.Name)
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
		admission.Receipt, err = m.handOver(ctx)
		if err != nil {
			return api.Outcome{}, err
		}
		m.copied = true
	}
	return m.arrive(ctx, admission.Name)
}

// unchanged is the error of a step that changes nothing, even if the link drops during it.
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
	return advice.Errorf("%w\nthe move is unfinished, and nothing is lost: run it again, or give it up with %s",
		err, m.moveBack())
}

// moveBack is the command that keeps the agent on the source.
func (m *move) moveBack(flags ...string) advice.Command {
	return append(advice.CA("move", m.address(), "--to", m.source.Name), flags...)
}

func (m *move) address() string { return api.Address(m.passport.Name, m.source.Name) }

func (m *move) errMissing(folders []api.Move) error {
	var commands []string
	for _, folder := range folders {
		commands = append(commands, "  "+remote.Rsync(m.source.far, folder.From, m.target.far, folder.To))
	}
	return api.Errorf(api.ExitUsage,
		"nothing was changed: %s has no folder %s; give another with --dir, or copy it first:\n%s",
		m.target.Name, folders[0].To, strings.Join(commands, "\n"))
}

func (m *move) errElsewhere() error {
	return api.Errorf(api.ExitUsage, "%s is only the copy of an agent that has moved to %s, and is no longer there; "+
		"if it is gone for good, revive the copy with %s", m.address(), m.passport.Away.To, m.moveBack("--revive"))
}

// depart fences the agent, and stops it.
func (m *move) depart(ctx context.Context, target api.Identity) error {
	m.step("stopping it on " + m.source.Name)
	// To the source, this machine is not "local".
	to := m.target.Name
	if m.target.far == nil {
		to = target.Hostname
	}
	how := api.Departure{To: to, Machine: target.ID, IsKnown: m.source.far == nil, Timeout: m.Timeout, Force: m.Force}
	departed, err := ask(ctx, m.source, api.DepartVerb.For(m.passport.Name).With(how))
	if _, isLost := asUnreachable(err); err != nil && (isLost || m.isFenced(ctx)) {
		return m.unfinished(err)
	} else if err != nil {
		return err
	}
	m.passport = departed
	if departed.Away == nil {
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
	receipt, refusalErr := ask(ctx, m.target, api.RefuseVerb.For(p.Name).With(p.Away.Ticket))
	switch {
	case refusalErr != nil:
		return receipt, m.unfinished(err)
	case receipt.Taken:
		return receipt, nil
	}
	back, backErr := m.giveUp(ctx)
	return receipt, errors.Join(fmt.Errorf("%w\n%s stays on %s", err, p.Name, m.source.Name), backErr, back.Err)
}

func (m *move) isFenced(ctx context.Context) bool {
	now, err := ask(context.WithoutCancel(ctx), m.source, api.PassportVerb.For(m.passport.Name))
	return err != nil || now.Away != nil && !now.Away.Arrived
}

// transfer pipes the source's export into the target's import.
func (m *move) transfer(ctx context.Context) error {
	p := m.passport
	reader, writer := io.Pipe()
	var sent int64
	counted := api.Stream{Visit: func(i api.Item) error {
		n, err := writer.Write(i.Data)
		sent += int64(n)
		m.Progress("copying its conversation", min(sent, p.Bytes), p.Bytes)
		return err
	}}
	exported := make(chan error, 1)
	go func() {
		_, err := ask(ctx, m.source, api.ExportVerb.For(p.Name).With(p.Away.Ticket).Streaming(counted))
		exported <- err
		_ = writer.CloseWithError(err)
	}()
	how := api.Import{Dir: m.Dir, Ticket: p.Away.Ticket}
	o := outcome(ctx, m.target, api.ImportVerb.With(how).Streaming(api.Stream{Upload: reader}))
	_ = reader.Close()
	// An export that fails is the cause of the import's failure, and one that is cut off is its effect.
	if err := <-exported; o.Err != nil && err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return o.Err
}

// settle tells the source whether the agent has arrived, or never will.
func (m *move) settle(ctx context.Context, arrived bool) error {
	how := api.Settlement{Ticket: m.passport.Away.Ticket, Arrived: arrived}
	_, err := ask(ctx, m.source, api.SettleVerb.For(m.passport.Name).With(how))
	return err
}

func (m *machine) resume(ctx context.Context, name string, how api.Resumption) api.Outcome {
	return part{m, []string{name}}.orFailures(ask(ctx, m, api.ResumeVerb.For(name).With(how)))[0]
}

// arrive starts the agent even if the source cannot be told, since that is fenced already.
// name is its name on the target.
func (m *move) arrive(ctx context.Context, name string) (api.Outcome, error) {
	p := m.passport
	settleErr := m.settle(ctx, true)
	if name == "" {
		return api.Outcome{}, m.errElsewhere()
	}
	o, err := m.start(ctx, name)
	switch address := api.Address(name, m.target.Name); {
	case err != nil:
		return o, err
	case m.copied && p.HasHistory && o.Session != "" && o.Session != p.Session:
		return o, advice.Errorf("%s has moved, but shows session %s and not %s; see %s",
			address, o.Session, p.Session, advice.CA("status", address))
	case settleErr != nil:
		return o, fmt.Errorf("%s has moved, but %s has not heard that; run the move again to tell it",
			address, m.source.Name)
	}
	return o, nil
}

// start leaves an agent stopped that was so before its move.
func (m *move) start(ctx context.Context, name string) (api.Outcome, error) {
	m.step("starting it on " + m.target.Name)
	o := m.target.resume(ctx, name, api.Resumption{Trust: m.Trust})
	if lost, isLost := asUnreachable(o.Err); isLost {
		o.Err = lost
	}
	if address := api.Address(name, m.target.Name); o.Err != nil {
		return o, advice.Errorf("%s has moved, but was not seen to start: %w\nrun the move again, or %s",
			address, o.Err, advice.CA("resume", address))
	}
	o.Result = "moved"
	if o.State == string(api.Stopped) {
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
		how := api.Relocation{To: m.Dir, Force: m.Force}
		return outcome(ctx, m.target, api.MoveVerb.For(m.passport.Name).With(how)), nil
	}
	return m.report(ctx, "already there")
}

// report gives the agent as it stands on the source.
func (m *move) report(ctx context.Context, result string) (api.Outcome, error) {
	s, err := ask(ctx, m.source, api.StatusVerb.For(m.passport.Name))
	return api.Outcome{
		Name: s.Name, Result: result, State: string(s.State), Detail: s.Reason,
		Session: string(s.Session), Workspace: s.Workspace,
	}, err
}
