package talk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// Send delivers a message once, when the agent's prompt is free, and succeeds only when the program's
// own records show it. It starts an agent that was stopped before the send began. ctx bounds the wait.
func (t *Talk) Send(ctx context.Context, name string, m api.Message) (api.Sent, error) {
	before := t.Load(name)
	s := &sending{Talk: t, name: name, message: m, reason: "earlier sends are still queued"}
	s.wasDown, s.lastRun, s.tenure = !before.Wanted(), before.Run.At, t.State.Tenure(name)
	s.deadline, _ = ctx.Deadline()
	if err := s.composeFor(before.Home.Program); err != nil {
		return api.Sent{}, err
	}
	if err := s.checkNotSelf(ctx); err != nil {
		return api.Sent{}, err
	}
	d, err := s.deliverInTurn(ctx)
	if err != nil {
		return api.Sent{}, core.TimedOut(err, "nothing was sent to %s: %s; %w",
			name, s.reason, cmp.Or(s.remedy, errTryLonger))
	}
	if m.Arrived != nil {
		m.Arrived(d.sent(""))
	}
	if !m.Wait {
		return d.sent(""), nil
	}
	reply, err := d.awaitReply(ctx)
	return d.sent(reply), err
}

// sending is a message that waits for its agent.
type sending struct {
	*Talk
	name    string
	message api.Message
	// input is the message as it is typed into the program composedFor.
	input       program.Input
	composedFor program.Kind
	// reason is why it has not been delivered yet, and remedy, unless nil, what would help.
	reason string
	remedy error
	// wasDown is true until the agent is known to have run since the send began, when its run file
	// was from lastRun.
	wasDown bool
	lastRun time.Time
	// tenure is that of the name when the send began, and deadline is zero if it has none.
	tenure   files.Stamp
	deadline time.Time
	// starts counts the times that it has started the agent.
	starts int
}

// checkNotSelf refuses a send from an agent's own tool that waits for that tool's turn.
func (s *sending) checkNotSelf(ctx context.Context) error {
	if !s.Caller.InAgent() {
		return nil
	}
	a, err := s.Glance(ctx, s.name)
	if err == nil && a.HasTurn() && (s.message.Wait || !s.message.Now) && core.IsCalledFrom(a) {
		return errWaitsOnItself(s.name)
	}
	return nil
}

// composeFor is called at each look, since only its pane may tell which program an agent runs.
func (s *sending) composeFor(p program.Program) (err error) {
	if s.composedFor != p.Kind {
		s.composedFor = p.Kind
		s.input, err = compose(p, s.message)
	}
	if err == nil && s.input.Grants {
		err = s.Caller.CheckMayGrant("send " + s.name + " a slash command that could give it more permission")
	}
	return api.WithCode(api.ExitUsage, err)
}

func compose(typist program.Typist, m api.Message) (program.Input, error) {
	switch err := api.CheckText(m.Text); {
	case err != nil:
		return program.Input{}, err
	case m.Command && m.Now:
		return program.Input{}, errors.New("--now is for a prompt; a slash command waits for the turn to end")
	case m.Command && m.Wait:
		return program.Input{}, errors.New("a slash command has no reply to wait for; use `ca wait` after it")
	}
	input, err := typist.Compose(m.Text, m.Command)
	input.Steers = m.Now
	return input, err
}

// deliverInTurn queues behind other sends, and then tries until it has delivered.
func (s *sending) deliverInTurn(ctx context.Context) (d *delivery, _ error) {
	const quietFor = 3 * time.Second
	// Those in the queue wait for the very turn that this is to steer.
	if !s.input.Steers {
		unlock, err := s.Locks.Send(ctx, s.name)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	began, told := s.Clock.Now(), ""
	err := s.Clock.Until(ctx, timing.Prompt, func() (_ bool, err error) {
		d, err = s.attempt(ctx)
		if !errors.Is(err, errNotNow) {
			return true, err
		}
		s.Debug.Note(s.name, "send", "waiting: %s", s.reason)
		if s.reason != told && s.Clock.Since(began) > quietFor {
			s.User.Say("waiting to send to %s: %s", s.name, s.reason)
			told = s.reason
		}
		return false, nil
	})
	return d, err
}

// attempt takes no lock while it has to wait, which would keep a stop or a restart from having it.
func (s *sending) attempt(ctx context.Context) (d *delivery, _ error) {
	a, err := s.Glance(ctx, s.name)
	if err == nil {
		err = cmp.Or(s.checkSameAgent(a), s.composeFor(a.Home.Program))
	}
	switch {
	case err != nil:
		return nil, err
	case a.Record.Drain != nil && a.Running():
		// The drain may still be at work, so its hold's advice would be premature.
		return nil, advice.Errorf("nothing was sent: %s is marked as drained; see %s", s.name, advice.CA("status", s.name))
	case a.Record.Drain != nil:
		return nil, fmt.Errorf("nothing was sent: %w", s.CheckFree(a))
	case !a.Running() || a.Asleep():
		return nil, s.bringUp(ctx, a)
	}
	s.wasDown, s.remedy = false, s.remedyFor(a)
	switch {
	case s.isHeldBackBy(a.Verdict):
		return nil, errNotNow
	case a.IsRetyped() && s.message.NoStart && !a.Wanted():
		return nil, fmt.Errorf("nothing was sent: %s was stopped, and its pane shows a session that is not its pin", s.name)
	case a.IsRetyped():
		return nil, s.bringUp(ctx, a)
	}
	err = s.WithAgent(ctx, s.name, func(a *fleet.Agent) (err error) {
		d, err = s.deliverLocked(context.WithoutCancel(ctx), a)
		return err
	})
	return d, err
}

// bringUp starts or wakes the agent, or takes it back to its pin. Its success is errNotNow.
func (s *sending) bringUp(ctx context.Context, a *fleet.Agent) error {
	const maxStarts = 3
	s.reason = "it is still starting"
	switch {
	case a.Asleep():
		s.reason = "it is still waking"
	case s.starts == maxStarts:
		return advice.Errorf("nothing was sent: %s keeps stopping; see %s", s.name, advice.CA("status", s.name))
	}
	_, _, err := s.launcher.UpOne(ctx, s.name, launch.Order{OntoPin: true, Guard: s.checkMayStart})
	if busy, isBusy := errors.AsType[*api.BusyError](err); isBusy {
		s.reason = "it shows a session that is not its pin, and " + busy.Blockers.String()
		return errNotNow
	}
	if errors.Is(err, gate.ErrChanged) {
		return errNotNow
	}
	if api.CodeOf(err) == api.ExitTimeout {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	if !a.Asleep() {
		s.starts++
	}
	return cmp.Or(err, errNotNow)
}

// checkSameAgent keeps the message from an agent that has taken the name since the send began.
func (s *sending) checkSameAgent(a *fleet.Agent) error {
	if a.Record.Exists() && s.State.Tenure(s.name) != s.tenure {
		return fmt.Errorf("nothing was sent: the agent that was named %s has been renamed or forgotten meanwhile", s.name)
	}
	return nil
}

// checkMayStart keeps a send that has waited from undoing a stop, a move, a rename or a forget.
func (s *sending) checkMayStart(a *fleet.Agent) error {
	if err := s.checkSameAgent(a); err != nil {
		return err
	}
	if a.Running() || a.State == api.Unknown {
		s.wasDown = s.wasDown && !a.Running()
		return nil
	}
	if err := cmp.Or(s.CheckStillThere(a), s.CheckFree(a)); err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	switch isAsBefore := s.wasDown && a.Run.At.Equal(s.lastRun); {
	case s.message.NoStart:
		return fmt.Errorf("nothing was sent: %s is %s", s.name, a.Describe())
	case !a.Wanted() && !isAsBefore:
		return fmt.Errorf("nothing was sent to %s: %w", s.name, core.ErrStopped)
	}
	return nil
}

// within cuts a wait for typed text short at the send's deadline. It still leaves a moment, since
// giving up at once would leave the outcome unknown.
func (s *sending) within(w poll.Wait) poll.Wait {
	if s.deadline.IsZero() {
		return w
	}
	return w.For(min(w.Limit, max(-s.Clock.Since(s.deadline), timing.Brief.Limit)).Round(time.Second))
}

// isHeldBackBy keeps the reason, for the message if the time runs out.
func (s *sending) isHeldBackBy(v policy.Verdict) bool {
	blockers := v.AgainstSend(s.input)
	if len(blockers) > 0 {
		s.reason = blockers.String()
	}
	return len(blockers) > 0
}

func (s *sending) deliverLocked(ctx context.Context, a *fleet.Agent) (*delivery, error) {
	if err := s.checkSameAgent(a); err != nil {
		return nil, err
	}
	if s.isHeldBackBy(a.Verdict) || a.Record.Drain != nil || a.Home.Kind != s.composedFor || a.IsRetyped() {
		return nil, errNotNow
	}
	s.AdoptQuietly(a)
	s.reason = errNotNow.Error()
	ty, err := s.typistFor(ctx, a)
	if err != nil {
		return nil, err
	}
	d := &delivery{typist: ty, of: s, input: s.input, isCommand: s.message.Command}
	err = d.deliver(ctx)
	if !a.Hosted() && s.message.Command {
		// No host is there to move the pin.
		if after, err := s.Look(ctx, s.name); err == nil {
			s.AdoptQuietly(after)
		}
	}
	return d, err
}
