package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// A command that an agent's own tool runs cannot replace that agent: its turn is
// in the way, and ending the agent ends the command. So it leaves the work to a
// detached helper, which goes through the gate like any other caller.

// scheduledMode is the hidden first argument that makes ca that helper.
const scheduledMode = "__scheduled"

func (s *Supervisor) schedule(ctx context.Context, a *fleet.Agent, r *replacement) error {
	// What is wrong already is better told now, while someone is there to read it.
	p, err := s.prepare(ctx, a, r.opts)
	if err != nil {
		return err
	}
	env := environ.List(configs.Relocated(fleet.Unmarked(s.fleet.Config.Environ()), p.config.Locators()))
	if p.config.IsNamed() {
		env = configs.Naming(env, p.config.Path)
	}
	helper, err := fleet.StartHelper(s.self, env, scheduledMode, a.Name, strconv.Itoa(os.Getpid()))
	if err != nil {
		return fmt.Errorf("cannot schedule it: %w", err)
	}
	started, _ := proc.Lookup(helper)
	request := state.Scheduled{Request: r.request, Live: a.Live.Inner().ID, Session: a.Session(), Helper: started.ID}
	if err := s.fleet.State.Schedule(a.Name, request); err != nil {
		return err
	}
	s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Scheduled, Session: request.Session, Evidence: describeScheduled(r.request)})
	return nil
}

func describeScheduled(request state.Request) string {
	if request.Force {
		return "`" + request.Command() + "` takes effect as soon as that command has returned"
	}
	return "`" + request.Command() + "` takes effect when its turn ends, and no subagent, background shell or draft is left"
}

// scheduled returns the request that an agent has made of itself, unless that has lapsed.
func (s *Supervisor) scheduled(a *fleet.Agent) (state.Scheduled, bool) {
	request, isScheduled := s.fleet.State.Scheduled(a.Name)
	return request, isScheduled && checkCurrent(a, request) == nil
}

// errLapsed means that the program which made a request is no longer the agent's.
var errLapsed = errors.New("its process or its session has changed since")

func checkCurrent(a *fleet.Agent, request state.Scheduled) error {
	if a.Live == nil || a.Live.Inner().ID != request.Live || a.Live.Shown.Settled() && a.Session() != request.Session {
		return errLapsed
	}
	return nil
}

// runScheduled is the helper. asker is the pid of the command that started it.
func (s *Supervisor) runScheduled(ctx context.Context, name, asker string) {
	// Until the command has gone, this is a descendant of a tool's shell.
	for strconv.Itoa(os.Getppid()) == asker {
		time.Sleep(20 * time.Millisecond)
	}
	for wait := (turnWait{}); ; time.Sleep(time.Second) {
		request, isScheduled := s.fleet.State.Scheduled(name)
		if !isScheduled || request.Helper.PID != os.Getpid() {
			return
		}
		a, err := s.fleet.Look(ctx, name, false)
		if err != nil || a.ObserveErr != nil && request.Live.Alive() {
			continue
		}
		isDue, err := wait.look(a.Against(policy.Drain), time.Now())
		if err = cmp.Or(checkCurrent(a, request), err); err == nil && (request.Force || isDue) {
			r := s.replacementFor(request.Request, Launch{})
			r.guard = func(a *fleet.Agent) error { return checkCurrent(a, request) }
			p := r.passage(ctx)
			// Nobody expects it at this moment, so it also waits for someone who is typing.
			p.act, p.evidence = policy.Drain, "its own "+p.evidence
			if err = s.passGate(ctx, name, p); err == nil {
				return
			}
		}
		if err != nil && api.CodeOf(err) != api.ExitBusy {
			s.fleet.Journal.Add(journal.Entry{Agent: name, Kind: journal.Scheduled, Session: request.Session, Evidence: fmt.Sprintf("`%s` was given up: %v", request.Command(), err)})
			return
		}
	}
}

// heldLimit is how long a request outlasts the agent's work. A dev server could
// otherwise put it off for days, until nobody expects it.
const heldLimit = 10 * time.Minute

// turnWait decides, look by look, when a scheduled request is due.
type turnWait struct {
	wasFree bool
	// heldSince is when something other than the agent's work was first in the way.
	heldSince time.Time
}

// look returns an error once the request is to be given up.
func (w *turnWait) look(blockers api.Blockers, now time.Time) (isDue bool, err error) {
	isFree := len(blockers) == 0
	isAtWork := slices.ContainsFunc(blockers, func(b api.Blocker) bool {
		return b.Kind == api.Turn || b.Kind == api.Subagent || b.Kind == api.Dialog
	})
	// The second look in a row gives on_idle and a `send --wait` time to see the end.
	isDue = isFree && w.wasFree
	w.wasFree = isFree
	switch {
	case isFree || isAtWork:
	case w.heldSince.IsZero():
		w.heldSince = now
	case now.Sub(w.heldSince) > heldLimit:
		err = fmt.Errorf("%s after its turn, %s", heldLimit, blockers)
	}
	return isDue, err
}
