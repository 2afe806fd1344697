package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// The gate is the one way to end an agent's program:
//
//  1. Do the slow checks, with no lock held.
//  2. Take the agent's lock, look, and compare the blockers with those accepted.
//     If there is another, let go of the lock, ask, and do this step again.
//  3. Write down what must survive a crash.
//  4. Look a last time and compare again, since a write can take seconds. Keys
//     that were just typed get the time to show first.
//  5. Signal.

// passage is one verb's way through the gate.
type passage struct {
	// verb begins the question, as "Stop". evidence is for the journal.
	verb, evidence string
	act            policy.Act
	force          bool
	// mayAsk lets a user who is there accept what it would cost.
	mayAsk bool
	// lockDeadline, if set, ends the wait for the agent's lock.
	lockDeadline time.Time
	// alsoLock are other agents to lock with it.
	alsoLock []string
	// renames is true if it may find the agent renamed, by an earlier run of itself.
	renames bool
	// op is what a host is asked to do.
	op host.Op
	// only, if set, is one stack to end in place of the whole agent.
	only *fleet.Stack
	// more, if set, looks for what else stands in the way of this verb.
	more func(*fleet.Agent) api.Blockers

	// The steps are optional. prepare may run more than once, and the gate undoes
	// its changes to the record if it does not go on. finish still has the lock.
	check, prepare, finish func(*fleet.Agent) error
	// undo takes back what else prepare has written.
	undo func()
}

// errChanged means that nothing was ended, and that another look may settle it.
var errChanged = errors.New("it has just changed")

const (
	// gatePatience is how long the gate waits for a start or a switch to finish.
	gatePatience = 15 * time.Second
	// redrawPatience is how long it waits for a screen that it does not recognise.
	// A program takes a moment to draw a pane that was just resized.
	redrawPatience = 2 * time.Second
)

// passGate ends an agent's program, unless that would cost what nobody accepted.
func (s *Supervisor) passGate(ctx context.Context, name string, p passage) error {
	if p.check != nil {
		if err := s.awaitReshape(ctx, name); err != nil {
			return err
		}
		a, err := s.lookFor(ctx, name, p)
		if err != nil {
			return err
		}
		if err := p.check(a); err != nil {
			return err
		}
	}
	lockCtx := ctx
	if !p.lockDeadline.IsZero() {
		var cancel context.CancelFunc
		lockCtx, cancel = context.WithDeadline(ctx, p.lockDeadline)
		defer cancel()
	}
	var accepted api.Blockers
	began := time.Now()
	for deadline := time.Now().Add(gatePatience); ; {
		unlock, err := s.locks.Agents(lockCtx, append([]string{name}, p.alsoLock...)...)
		if err != nil {
			return err
		}
		a, err := s.lookFor(ctx, name, p)
		changing := err == nil && a.Changing()
		if err == nil {
			err = s.passGateLocked(ctx, a, p, accepted)
			isBlank := a.Live != nil && a.Live.OnTerminal && !a.Live.Screen.Recognised()
			changing = changing || isBlank && time.Since(began) < redrawPatience
		}
		unlock()
		busy, isBusy := errors.AsType[*api.BusyError](err)
		unsettled := errors.Is(err, errChanged) || isBusy && changing && p.mayAsk
		switch {
		case unsettled && time.Now().Before(deadline):
			if err := sleep(ctx, 100*time.Millisecond); err != nil {
				return err
			}
		case isBusy && p.mayAsk && s.confirm(busy.Question()):
			accepted, deadline = busy.Blockers, time.Now().Add(gatePatience)
		default:
			return err
		}
	}
}

// lookFor is the look of a verb that was given an existing agent.
func (s *Supervisor) lookFor(ctx context.Context, name string, p passage) (*fleet.Agent, error) {
	a, err := s.look(ctx, name)
	if err != nil || p.renames {
		return a, err
	}
	return a, s.checkNotRenamed(a)
}

func (s *Supervisor) confirm(question string) bool {
	if s.user.Confirm != nil {
		return s.user.Confirm(question)
	}
	return s.user.Ask != nil && s.user.Ask(question)
}

// passGateLocked is the gate from its second step on. The caller has the lock,
// and has just looked at the agent WithScreens.
func (s *Supervisor) passGateLocked(ctx context.Context, a *fleet.Agent, p passage, accepted api.Blockers) error {
	if err := s.compare(a, p, accepted); err != nil {
		return err
	}
	before := describe(a, s.fleet)
	if p.prepare != nil {
		if err := p.prepare(a); err != nil {
			return err
		}
	}
	table, err := proc.Read()
	if err == nil && !p.force {
		err = s.lookLast(ctx, a, p, accepted)
		if err == nil && fleet.AwaitKeys(p.stacks(a)) {
			err = s.lookLast(ctx, a, p, accepted)
		}
	}
	if err != nil {
		if p.prepare != nil && a.Running() {
			s.warn(s.saveRecord(a, before))
		}
		if p.undo != nil {
			p.undo()
		}
		return err
	}
	if err := s.end(ctx, a, p, table); err != nil || p.finish == nil {
		return err
	}
	return p.finish(a)
}

func (s *Supervisor) compare(a *fleet.Agent, p passage, accepted api.Blockers) error {
	verdict := a.Verdict
	if p.only != nil {
		verdict = p.only.Verdict
	}
	blockers := verdict.Against(p.act)
	if p.more != nil && !p.force {
		blockers = append(blockers, p.more(a)...)
	}
	goesAhead := p.force || policy.Accepted(blockers, accepted)
	s.fleet.Debug.Note(a.Name, "gate", "%s: in the way %q, accepted %q, force %t: go ahead %t", p.verb, blockers.String(), accepted.String(), p.force, goesAhead)
	if !goesAhead {
		return &api.BusyError{Agent: a.Name, Verb: p.verb, Blockers: blockers, BySelf: s.inAgent() && ranBy(a)}
	}
	return nil
}

// lookLast reads the records and the screens again, which is all that can show
// new work within the same processes.
func (s *Supervisor) lookLast(ctx context.Context, a *fleet.Agent, p passage, accepted api.Blockers) error {
	changed := false
	for _, stack := range p.stacks(a) {
		session, turn := stack.Shown.Session, stack.Activity.TurnID
		stack.ReadOthers(time.Now())
		if _, err := stack.Refresh(ctx, s.fleet.Tmux); err != nil {
			return fmt.Errorf("cannot see %s's screen, so nothing was changed: %w", a.Name, err)
		}
		// Even a turn that is over again may have left a shell.
		changed = changed || stack.Shown.Session != session || stack.Activity.TurnID != turn || !stack.Inner().Alive()
	}
	a.Judge(time.Now())
	if err := s.compare(a, p, accepted); err != nil || !changed {
		return err
	}
	return api.Errorf(api.ExitBusy, "%s was left running: %w", a.Name, errChanged)
}

func (p passage) stacks(a *fleet.Agent) []*fleet.Stack {
	if p.only != nil {
		return []*fleet.Stack{p.only}
	}
	return a.OwnStacks()
}
