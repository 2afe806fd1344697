// Package gate is the only holder of the right to end or replace what runs in an agent's pane.
// To end a program, it takes these steps:
//
//  1. Do the slow checks, with no lock held.
//  2. Take the agent's lock, look, and compare the blockers with those accepted. If there is
//     another, let go of the lock, ask, and do this step again.
//  3. Write down what must survive a crash.
//  4. Look a last time and compare again, since a write can take seconds. Keys that were just typed
//     get the time to show first.
//  5. Signal.
package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// Gate ends the programs of one fleet.
type Gate struct {
	*core.Core
	signal Signal

	mu sync.Mutex
	// emptied are the hosts whose programs this gate has ended.
	emptied []proc.ID
}

// Signal is the last step. It returns once the programs are gone. table is from before the last look.
type Signal func(ctx context.Context, a *fleet.Agent, p Passage, table *proc.Table) error

// New returns a gate. signal is nil outside tests.
func New(c *core.Core, signal Signal) *Gate {
	g := &Gate{Core: c, signal: signal}
	if signal == nil {
		g.signal = g.end
	}
	return g
}

// Step is a verb's own part of a passage.
type Step func(context.Context, *fleet.Agent) error

// Passage is one verb's way through the gate.
type Passage struct {
	// Verb begins the question, as "Stop". Evidence is for the journal.
	Verb, Evidence string
	Act            policy.Act
	Force          bool
	// MayAsk lets a user who is there accept what it would cost.
	MayAsk bool
	// LockBy, if set, ends the wait for the agent's lock.
	LockBy time.Time
	// AlsoLock are other agents to lock with it.
	AlsoLock []string
	// MayBeAbsent is true if the agent need not exist, as when an earlier run has renamed it.
	MayBeAbsent bool
	// Op is what a host is asked to do.
	Op host.Op
	// Only, if set, is one stack to end in place of the whole agent.
	Only *fleet.Stack
	// More, if set, looks for what else stands in the way of this verb.
	More func(context.Context, *fleet.Agent) api.Blockers

	// Check is step 1 and Prepare is step 3. Prepare may run more than once, and the gate undoes its
	// changes to the record if it does not go on. Finish comes after the end, and still has the lock.
	// Each is optional.
	Check, Prepare, Finish Step
	// Undo takes back what else Prepare has written.
	Undo func()
}

func (s Step) run(ctx context.Context, a *fleet.Agent) error {
	if s == nil {
		return nil
	}
	return s(ctx, a)
}

// ErrChanged means that nothing was ended, and that another look may settle it.
var ErrChanged = errors.New("it has just changed")

// Pass ends an agent's program, unless that would cost what nobody accepted.
func (g *Gate) Pass(ctx context.Context, name string, p Passage) error {
	lockCtx := ctx
	if !p.LockBy.IsZero() {
		limited, cancel := context.WithTimeout(ctx, -g.Clock.Since(p.LockBy))
		defer cancel()
		lockCtx = limited
	}
	if p.Check != nil {
		if err := g.AwaitHolds(lockCtx, name); err != nil {
			return err
		}
		a, err := g.look(ctx, name, p)
		if err == nil {
			err = p.Check(ctx, a)
		}
		if err != nil {
			return err
		}
	}
	var accepted api.Blockers
	for {
		err := g.passOnceSettled(ctx, lockCtx, name, p, accepted)
		busy, isBusy := errors.AsType[*api.BusyError](err)
		if !isBusy || !p.MayAsk || !g.User.Confirm(busy.Question()) {
			return err
		}
		accepted = busy.Blockers
	}
}

// passOnceSettled takes the steps from the second on, and again while the agent starts or switches.
func (g *Gate) passOnceSettled(ctx, lockCtx context.Context, name string, p Passage, accepted api.Blockers) error {
	var result error
	began := g.Clock.Now()
	err := g.Clock.Until(ctx, timing.Settle, func() (bool, error) {
		unlock, err := g.Locks.Agents(lockCtx, append([]string{name}, p.AlsoLock...)...)
		result = err
		if err != nil {
			return true, nil
		}
		defer unlock()
		a, err := g.look(ctx, name, p)
		result = err
		if err != nil {
			return true, nil
		}
		wasChanging := a.Changing()
		result = g.passLocked(ctx, a, p, accepted)
		// A program takes a moment to draw a pane that was just resized.
		isBlank := a.Live != nil && a.Live.OnTerminal && !a.Live.Screen.Recognised()
		isRedrawing := isBlank && g.Clock.Since(began) < timing.Lag.Limit
		mayClear := IsBusy(result) && p.MayAsk && (wasChanging || isRedrawing)
		return !mayClear && !errors.Is(result, ErrChanged), nil
	})
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return result
}

// IsBusy reports whether the gate has left an agent running, since something was in the way.
func IsBusy(err error) bool {
	_, isBusy := errors.AsType[*api.BusyError](err)
	return isBusy
}

func (g *Gate) look(ctx context.Context, name string, p Passage) (*fleet.Agent, error) {
	a, err := g.Look(ctx, name)
	if err != nil || p.MayBeAbsent {
		return a, err
	}
	return a, g.CheckStillThere(a)
}

// PassLocked is Pass for a caller that has the lock, and has just taken a Look. It asks nothing.
func (g *Gate) PassLocked(ctx context.Context, a *fleet.Agent, p Passage) error {
	return g.passLocked(ctx, a, p, nil)
}

func (g *Gate) passLocked(ctx context.Context, a *fleet.Agent, p Passage, accepted api.Blockers) error {
	if err := g.compare(ctx, a, p, accepted); err != nil {
		return err
	}
	before := g.RecordOf(a)
	if err := p.Prepare.run(ctx, a); err != nil {
		return err
	}
	table, err := proc.Read()
	if err == nil && !p.Force {
		err = g.lookLast(ctx, a, p, accepted)
		if err == nil && fleet.AwaitKeys(g.Clock, p.stacks(a)) {
			err = g.lookLast(ctx, a, p, accepted)
		}
	}
	if err != nil {
		if p.Prepare != nil && a.Running() {
			g.User.Warn(g.SaveRecord(a, before))
		}
		if p.Undo != nil {
			p.Undo()
		}
		return err
	}
	if err := g.signal(ctx, a, p, table); err != nil {
		return err
	}
	if a.Hosted() && p.Only == nil {
		g.noteEmptied(a.Host.ID)
	}
	return p.Finish.run(ctx, a)
}

func (g *Gate) compare(ctx context.Context, a *fleet.Agent, p Passage, accepted api.Blockers) error {
	verdict := a.Verdict
	if p.Only != nil {
		verdict = p.Only.Verdict
	}
	blockers := verdict.Against(p.Act)
	if p.More != nil && !p.Force {
		blockers = append(blockers, p.More(ctx, a)...)
	}
	goesAhead := p.Force || policy.Accepted(blockers, accepted)
	g.Debug.Note(a.Name, "gate", "%s: in the way %q, accepted %q, force %t: go ahead %t",
		p.Verb, blockers.String(), accepted.String(), p.Force, goesAhead)
	if !goesAhead {
		return &api.BusyError{Agent: a.Name, Verb: p.Verb, Blockers: blockers, BySelf: g.Caller.InAgent() && core.IsCalledFrom(a)}
	}
	return nil
}

// lookLast reads the records and the screens again, which is all that can show new work within the
// same processes.
func (g *Gate) lookLast(ctx context.Context, a *fleet.Agent, p Passage, accepted api.Blockers) error {
	changed := false
	for _, stack := range p.stacks(a) {
		session, turn := stack.Shown.Session, stack.Activity.TurnID
		stack.ReadOthers(g.Clock.Now())
		if _, err := g.Refresh(ctx, stack); err != nil {
			return fmt.Errorf("cannot see %s's screen, so nothing was changed: %w", a.Name, err)
		}
		// Even a turn that is over again may have left a shell.
		changed = changed || stack.Shown.Session != session || stack.Activity.TurnID != turn || !stack.Inner().Alive()
	}
	a.Judge(g.Clock.Now())
	if err := g.compare(ctx, a, p, accepted); err != nil || !changed {
		return err
	}
	return api.Errorf(api.ExitBusy, "%s was left running: %w", a.Name, ErrChanged)
}

func (p Passage) stacks(a *fleet.Agent) []*fleet.Stack {
	if p.Only != nil {
		return []*fleet.Stack{p.Only}
	}
	return a.OwnStacks()
}
