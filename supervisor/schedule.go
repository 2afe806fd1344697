package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"ca/configs"
	"ca/internal/api"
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

// ranBy reports whether this command runs under the agent's own program.
func ranBy(a *fleet.Agent) bool {
	table, err := proc.Read()
	if err != nil || a.Live == nil {
		return false
	}
	self, _ := table.Get(os.Getpid())
	return slices.Contains(proc.IDs(table.Ancestors(self)), a.Live.Inner().ID)
}

// replaceOrSchedule carries out a request, unless it comes from the agent itself.
func (s *Supervisor) replaceOrSchedule(ctx context.Context, name string, request state.Scheduled) Outcome {
	a, err := s.fleet.Look(ctx, name, false)
	if err != nil {
		return failure(name, err)
	}
	r := s.replacementFor(request, Launch{})
	if ranBy(a) {
		if err := s.schedule(ctx, a, r); err != nil {
			return failure(name, err)
		}
		o := outcome(a, api.Scheduled)
		o.Detail = describeScheduled(request)
		return o
	}
	err = s.passGate(ctx, name, r.passage(ctx))
	if r.wasRunning && !request.Fresh {
		return report(name)(r.after, "restarted", err)
	}
	return report(name)(r.after, started, err)
}

func (s *Supervisor) schedule(ctx context.Context, a *fleet.Agent, r *replacement) error {
	// What is wrong already is better told now, while someone is there to read it.
	if _, err := s.prepare(ctx, a, r.opts); err != nil {
		return err
	}
	helper := exec.Command(s.self, scheduledMode, a.Name, strconv.Itoa(os.Getpid()))
	helper.Env, helper.Dir = configs.Relocated(fleet.Unmarked(s.fleet.Config.Environ()), s.fleet.Config.Locators()), "/"
	helper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := helper.Start(); err != nil {
		return fmt.Errorf("cannot schedule it: %w", err)
	}
	request := r.request
	started, _ := proc.Lookup(helper.Process.Pid)
	request.Live, request.Session, request.Helper = a.Live.Inner().ID, a.Session(), started.ID
	if err := s.fleet.State.Schedule(a.Name, request); err != nil {
		return err
	}
	s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Scheduled, Session: request.Session, Evidence: describeScheduled(request)})
	return nil
}

func describeScheduled(request state.Scheduled) string {
	if request.Force {
		return "`" + request.Command() + "` takes effect as soon as that command has returned"
	}
	return "`" + request.Command() + "` takes effect when its turn ends, and no subagent, background shell or draft is left"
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
	for wasFree := false; ; time.Sleep(time.Second) {
		request, isScheduled := s.fleet.State.Scheduled(name)
		if !isScheduled || request.Helper.PID != os.Getpid() {
			return
		}
		a, err := s.fleet.Look(ctx, name, false)
		if err != nil || a.ObserveErr != nil && request.Live.Alive() {
			continue
		}
		// The second look in a row gives on_idle and a `send --wait` time to see the end.
		isFree := len(a.Against(policy.Drain)) == 0
		if err = checkCurrent(a, request); err == nil && (request.Force || isFree && wasFree) {
			err = s.passGate(ctx, name, s.replacementFor(request, Launch{}).passage(ctx))
			if err == nil {
				return
			}
		}
		if wasFree = isFree; err != nil && api.CodeOf(err) != api.ExitBusy {
			s.fleet.Journal.Add(journal.Entry{Agent: name, Kind: journal.Scheduled, Session: request.Session, Evidence: fmt.Sprintf("`%s` was given up: %v", request.Command(), err)})
			return
		}
	}
}
