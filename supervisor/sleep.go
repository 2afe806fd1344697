package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/proc"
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
		n := s.napFor(force)
		err := s.passGate(ctx, name, n.passage(ctx))
		return report(name)(n.after, n.result, err)
	})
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
	n := s.napFor(false)
	if n.idleFor = s.fleet.Config.Agent(name).SleepAfter; n.idleFor == 0 {
		return errors.New("sleep_after is off")
	}
	p := n.passage(ctx)
	p.evidence, p.mayAsk, p.lockDeadline = "sleep_after, "+duration.Text(n.idleFor), false, time.Now()
	return s.passGate(ctx, name, p)
}

// nap puts one agent to sleep. If that has no host that can, the replacement gives it a
// new one, which starts asleep with the old program's environment.
type nap struct {
	*replacement
	// idleFor is how long the agent must have been left alone.
	idleFor time.Duration
	result  string
}

func (s *Supervisor) napFor(force bool) *nap {
	n := &nap{replacement: s.replacementFor(state.Request{Force: force}, Launch{})}
	n.asleep, n.quiet = true, true
	return n
}

func hostCanSleep(a *fleet.Agent) bool { return a.HostProtocol() >= host.SleepProtocol }

func needsNewHost(a *fleet.Agent) bool { return a.Running() && !a.Asleep() && !hostCanSleep(a) }

func (n *nap) passage(ctx context.Context) passage {
	return passage{
		verb: "Sleep", evidence: "`ca sleep`", act: policy.Sleep, op: host.Sleep, force: n.request.Force, mayAsk: true,
		more:    func(a *fleet.Agent) api.Blockers { return n.keptAwake(ctx, a) },
		check:   func(a *fleet.Agent) error { return n.checkCanWake(ctx, a) },
		prepare: func(a *fleet.Agent) error { return n.prepareSleep(ctx, a) },
		finish:  func(a *fleet.Agent) error { return n.finishSleep(context.WithoutCancel(ctx), a) },
	}
}

// checkCanWake refuses to end a program that could not be started again.
func (n *nap) checkCanWake(ctx context.Context, a *fleet.Agent) error {
	switch {
	case a.Live == nil:
		return nil
	case ranBy(a):
		return api.Errorf(api.ExitUsage, "%s cannot put itself to sleep; set sleep_after for it", a.Name)
	case needsNewHost(a):
		_, err := n.prepare(ctx, a, Launch{})
		return err
	}
	return n.checkWake(a)
}

func (n *nap) prepareSleep(ctx context.Context, a *fleet.Agent) (err error) {
	switch {
	case n.idleFor > 0 && (a.Live == nil || min(time.Since(a.Live.Activity.Last), time.Since(a.Live.Inner().Started)) < n.idleFor):
		return errors.New("it has been used since")
	case needsNewHost(a):
		return n.prepareStart(ctx, a)
	case a.Live != nil:
		_, err = n.recordBeforeEnd(a)
	}
	return err
}

func (n *nap) finishSleep(ctx context.Context, a *fleet.Agent) (err error) {
	switch n.after, n.result = a, "put to sleep"; {
	case a.Asleep():
		n.result = "already asleep"
	case !a.Running():
		n.result = leftStopped
	case needsNewHost(a):
		err = n.finish(ctx, a)
	default:
		if n.after, err = n.look(ctx, a.Name); err == nil && !n.after.Asleep() {
			err = fmt.Errorf("%s did not stay asleep, and is %s; check that %s can be written", a.Name, n.after.Describe(), n.fleet.State)
		}
	}
	return err
}

// keptAwake needs a look WithScreens.
func (s *Supervisor) keptAwake(ctx context.Context, a *fleet.Agent) api.Blockers {
	if a.Live == nil {
		return api.Blockers{}
	}
	w := policy.Wakefulness{
		Mailbox: s.fleet.Config.Agent(a.Name).Mailbox, Others: a.Live.Others,
		LogBytes: a.Home.Sessions().Size(a.Conversation()), LogLimit: int64(s.fleet.Config.SessionWarnMB) << 20,
	}
	// A variable that only its launch had may have turned the mailbox on.
	if own, err := configs.LaunchOf(proc.Environ(a.Live.Inner().PID)); err == nil {
		w.Mailbox = w.Mailbox || own.Agent(a.Name).Mailbox
	}
	if request, isScheduled := s.scheduled(a); isScheduled {
		w.Asked = request.Command()
	}
	var dutiesErr error
	w.Duties, dutiesErr = a.Live.ReadDuties(ctx)
	// An attach takes no lock, so this comes last.
	w.Viewed, w.Err = s.fleet.IsViewed(ctx, a.Live.Pane.ID)
	w.Err = cmp.Or(dutiesErr, w.Err)
	return policy.KeepsAwake(w)
}
