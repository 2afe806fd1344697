package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/files"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// Sleep ends each agent's program and leaves its host, which starts the program again
// at a key, an attach or a send. It is refused as a stop is, and also by whatever
// sleep would strand.
func (s *Supervisor) Sleep(ctx context.Context, agents []string, force bool) []Outcome {
	return parallel(agents, 16, func(name string) Outcome {
		p := s.sleepPassage(ctx, force)
		var o Outcome
		finish := p.finish
		p.finish = func(a *fleet.Agent) (err error) {
			switch {
			case a.Asleep():
				o = outcome(a, "already asleep")
			case !a.Running():
				o = outcome(a, leftStopped)
			default:
				if err = finish(a); err == nil {
					o, err = s.confirmAsleep(ctx, name)
				}
			}
			return err
		}
		if err := s.passGate(ctx, name, p); err != nil {
			return failure(name, err)
		}
		return o
	})
}

func (s *Supervisor) confirmAsleep(ctx context.Context, name string) (Outcome, error) {
	a, err := s.look(context.WithoutCancel(ctx), name)
	if err == nil && !a.Asleep() {
		err = fmt.Errorf("%s did not stay asleep, and is %s; check that %s can be written", name, a.Describe(), s.fleet.State)
	}
	if err != nil {
		return Outcome{}, err
	}
	return outcome(a, "put to sleep"), nil
}

// sleepPassage gives an agent that has no host that can sleep a new one, which starts
// asleep with the old program's environment.
func (s *Supervisor) sleepPassage(ctx context.Context, force bool) passage {
	r := s.replacementFor(state.Request{Force: force}, Launch{})
	r.asleep, r.quiet = true, true
	p := r.passage(ctx)
	replace := p
	needsHost := func(a *fleet.Agent) bool { return a.Running() && !a.Asleep() && a.HostProtocol() < host.SleepProtocol }
	p.check = func(a *fleet.Agent) error {
		if err := s.checkCanWake(a); err != nil || !needsHost(a) {
			return err
		}
		return replace.check(a)
	}
	p.prepare = func(a *fleet.Agent) error {
		switch {
		case needsHost(a):
			return replace.prepare(a)
		case a.Live != nil:
			_, err := s.recordBeforeEnd(a)
			return err
		}
		return nil
	}
	p.finish = func(a *fleet.Agent) error {
		if !needsHost(a) {
			return nil
		}
		return replace.finish(a)
	}
	p.verb, p.evidence, p.act, p.op = "Sleep", "`ca sleep`", policy.Sleep, host.Sleep
	p.more = func(a *fleet.Agent) api.Blockers { return s.keptAwake(ctx, a) }
	return p
}

// checkCanWake refuses to end a program that could not be started again.
func (s *Supervisor) checkCanWake(a *fleet.Agent) error {
	switch _, installed := files.Executable(a.Record.Bin, ""); {
	case a.Live == nil:
		return nil
	case ranBy(a):
		return api.Errorf(api.ExitUsage, "%s cannot put itself to sleep; set sleep_after for it", a.Name)
	case a.Hosted() && !installed:
		return fmt.Errorf("%s was left running: it could not wake, since %s is gone; run `ca restart %[1]s` first", a.Name, a.Record.Bin)
	}
	return cmp.Or(s.checkNotMoving(a), s.checkWorkspace(a))
}

// keptAwake needs a look WithScreens.
func (s *Supervisor) keptAwake(ctx context.Context, a *fleet.Agent) api.Blockers {
	if a.Live == nil {
		return api.Blockers{}
	}
	pane := a.Live.Pane
	w := policy.Wakefulness{
		Viewed: pane.Visible && !pane.Input.IsZero(), Mailbox: s.fleet.Config.Agent(a.Name).Mailbox, Others: a.Live.Others,
		LogBytes: a.Home.Sessions().Size(a.Conversation()), LogLimit: int64(s.fleet.Config.SessionWarnMB) << 20,
	}
	if request, isScheduled := s.scheduled(a); isScheduled {
		w.Asked = request.Command()
	}
	w.Duties, w.DutiesErr = a.Live.ReadDuties(ctx)
	return policy.KeepsAwake(w)
}

// sleepIfDue is for the helper that a host starts once its agent has been idle for
// sleep_after. It waits for nothing, since the host tries again.
func (s *Supervisor) sleepIfDue(ctx context.Context, name string) error {
	// A send that has woken the agent must get to deliver its text.
	instant, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	unlock, err := s.locks.Send(instant, name)
	if err != nil {
		return err
	}
	defer unlock()
	after := s.fleet.Config.Agent(name).SleepAfter
	p := s.sleepPassage(ctx, false)
	p.evidence, p.mayAsk, p.lockDeadline = "sleep_after, "+duration.Text(after), false, time.Now()
	prepare := p.prepare
	p.prepare = func(a *fleet.Agent) error {
		if after == 0 || a.Live == nil || time.Since(a.Live.Activity.Last) < after || time.Since(a.Live.Inner().Started) < after {
			return errors.New("it has been used since")
		}
		return prepare(a)
	}
	return s.passGate(ctx, name, p)
}
