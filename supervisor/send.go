package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// Send delivers a message once, when the agent's prompt is free, and succeeds
// only when the program's own records show it. It starts a stopped agent. ctx
// bounds the wait.
func (s *Supervisor) Send(ctx context.Context, name string, m Message) (Sent, error) {
	d := &delivery{Supervisor: s, name: name, message: m, reason: "earlier sends are still queued"}
	err := d.composeFor(s.fleet.Load(name).Home)
	if err != nil {
		return Sent{}, err
	}
	if err := d.checkNotSelf(ctx, m); err != nil {
		return Sent{}, err
	}
	if err := d.deliverInTurn(ctx); err != nil {
		return Sent{}, timedOut(err, "nothing was sent to %s: %s; %s", name, d.reason, cmp.Or(d.advice, tryLonger))
	}
	sent := Sent{Name: name, Session: d.session, Pending: d.pending}
	if m.Arrived != nil {
		m.Arrived(sent)
	}
	if m.Wait {
		sent.Reply, err = d.awaitReply(ctx)
	}
	sent.Session, sent.Pending = d.session, d.pending
	return sent, err
}

// checkNotSelf refuses a send from an agent's own tool that waits for that tool's turn.
func (d *delivery) checkNotSelf(ctx context.Context, m Message) error {
	if !d.inAgent() {
		return nil
	}
	a, err := d.fleet.Look(ctx, d.name, false)
	if err == nil && a.HasTurn() && (m.Wait || !m.Now) && ranBy(a) {
		return errWaitsOnItself(d.name)
	}
	return nil
}

// composeFor is called at each look, since only its pane may tell which program an agent runs.
func (d *delivery) composeFor(p program.Program) (err error) {
	if d.composedFor != p.Kind() {
		d.composedFor = p.Kind()
		d.input, err = compose(p, d.message)
	}
	if err == nil && d.input.Grants {
		err = d.checkMayGrant("send " + d.name + " a slash command that could give it more permission")
	}
	return api.WithCode(api.ExitUsage, err)
}

func compose(typist program.Typist, m Message) (program.Input, error) {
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

// errNotNow means that nothing was submitted and the box is as it was, so it is
// safe to try again.
var errNotNow = errors.New("the agent is not taking text")

// deliverInTurn queues behind other sends, and then tries until it has delivered.
func (d *delivery) deliverInTurn(ctx context.Context) error {
	// Those in the queue wait for the very turn that this is to steer.
	if !d.input.Steers {
		unlock, err := d.locks.Send(ctx, d.name)
		if err != nil {
			return err
		}
		defer unlock()
	}
	began, told := time.Now(), ""
	for {
		if err := d.attempt(ctx); !errors.Is(err, errNotNow) {
			return err
		}
		d.fleet.Debug.Note(d.name, "send", "waiting: %s", d.reason)
		if d.reason != told && time.Since(began) > 3*time.Second {
			d.say("waiting to send to %s: %s", d.name, d.reason)
			told = d.reason
		}
		if err := sleep(ctx, min(50*time.Millisecond+time.Since(began)/20, time.Second)); err != nil {
			return err
		}
	}
}

// maxStarts is how often one send starts an agent that keeps stopping.
const maxStarts = 3

func (d *delivery) attempt(ctx context.Context) error {
	// Waiting needs no lock, and would keep a stop or a restart from having it.
	a, err := d.fleet.Look(ctx, d.name, false)
	if err == nil {
		err = d.composeFor(a.Home)
	}
	switch {
	case err != nil:
		return err
	case a.Asleep():
		return cmp.Or(d.wakeIfAsleep(ctx), errNotNow)
	case a.Running() && a.Record.Drain == nil && d.blocked(a):
		return errNotNow
	case a.Running() && a.Record.Drain == nil:
		return d.withAgent(ctx, d.name, func(a *fleet.Agent) error { return d.deliverLocked(context.WithoutCancel(ctx), a) })
	case d.message.NoStart && a.ObserveErr == nil:
		return fmt.Errorf("nothing was sent: %s is %s", d.name, a.Describe())
	case d.starts == maxStarts:
		return fmt.Errorf("nothing was sent: %s keeps stopping; see `ca status %[1]s`", d.name)
	}
	d.reason = "it is still starting"
	d.starts++
	if err := d.checkNotMoving(a); err != nil {
		return err
	}
	if _, _, err := d.up(ctx, d.name, Launch{}, true); err != nil {
		return err
	}
	return errNotNow
}

func (d *delivery) wakeIfAsleep(ctx context.Context) error {
	d.reason = "it is still waking"
	d.unlockKeychain(ctx)
	return d.withAgent(ctx, d.name, func(a *fleet.Agent) (err error) {
		if a.Asleep() {
			_, err = d.wake(ctx, a)
		}
		return err
	})
}

func (d *delivery) blocked(a *fleet.Agent) bool {
	d.advice = adviceAfterTimeout(a)
	return d.heldBackBy(a.Verdict)
}

// heldBackBy keeps the reason, for the message if the time runs out.
func (d *delivery) heldBackBy(v policy.Verdict) bool {
	blockers := v.AgainstSend(d.input)
	if len(blockers) > 0 {
		d.reason = blockers.String()
	}
	return len(blockers) > 0
}

func (d *delivery) deliverLocked(ctx context.Context, a *fleet.Agent) error {
	if d.blocked(a) || a.Record.Drain != nil || a.Home.Kind() != d.composedFor {
		return errNotNow
	}
	d.adoptQuietly(a)
	d.live, d.reason = a.Live, errNotNow.Error()
	unprompted := a.Place().Decision == policy.NotPrompted
	err := d.deliver(ctx)
	if err == nil && unprompted {
		d.say("%s was showing session %s, not its pin %s; that is where this went; to go back, run `ca stop %[1]s`, then `ca up %[1]s --session %[3]s`", d.name, d.session, a.Pin)
	}
	if !a.Hosted() && (d.message.Command || unprompted) {
		// No host is there to move the pin.
		if after, err := d.look(ctx, d.name); err == nil {
			d.adoptQuietly(after)
		}
	}
	return err
}
