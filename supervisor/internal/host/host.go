// Package host is the process in an agent's pane.
//
// It does no job control: it and the program share the terminal's foreground
// process group. That is the one arrangement in which a superseded process can
// be killed without the live one losing the keyboard.
//
// Each phase of its state machine has a method that works until the phase is
// over, and returns the event that ended it. All of that happens on one
// goroutine, so reaping any child cannot take the exit status of a subprocess
// that is being waited for.
package host

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"ca/internal/advice"
	"ca/internal/debuglog"
	"ca/internal/environ"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/terminate"
	"ca/tmux"
)

type host struct {
	Spec
	env     environ.List
	home    fleet.Home
	store   state.Dir
	journal journal.Journal
	debug   *debuglog.Log
	tmux    tmux.Server
	pane    string
	term    *terminal

	signals  chan os.Signal
	requests chan call
	// asked is a request that the machine has yet to be given, and waiting are
	// the callers to answer once the program is gone.
	asked   *event
	waiting []call
	// hungUp is true if the pane was closed, or given to another process.
	hungUp bool

	records
	announcer announcer
	bedtime   bedtime
	muted     muted
	// run is the latest start.
	run *run
}

// Run hosts the agent that the pipe describes. After a deliberate exit it does
// not return, but becomes the user's shell.
func Run(pipe string) error {
	// A host lives for weeks beside a dozen others, and does almost nothing.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)
	signals := make(chan os.Signal, 64)
	// A handler, unlike ignoring, is not passed on to the program.
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTSTP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGWINCH, holdSignal, wakeSignal)
	spec, err := receive(pipe)
	if err != nil {
		return err
	}
	self, _ := proc.Lookup(os.Getpid())
	if self.Session != self.PID || self.TTY == 0 {
		return fmt.Errorf("a host must be its pane's own process; start the agent with %s", advice.Attach(spec.Agent))
	}
	paneEnv := environ.List(os.Environ()).Only(fleet.PaneVariables...)
	env := spec.Env.list().Without(fleet.PaneVariables...).With(paneEnv...).With("PWD=" + spec.Dir)
	h := &host{
		Spec: spec, env: env, home: fleet.OpenHome(spec.Program, spec.Home, state.Dir(spec.StateDir)),
		store: state.Dir(spec.StateDir), journal: journal.In(spec.StateDir), debug: debuglog.In(spec.StateDir, debuglog.Wanted(env)),
		tmux: tmux.Server{Bin: spec.Tmux, Socket: spec.Socket}, pane: paneEnv.Get("TMUX_PANE"),
		term: openTerminal(), signals: signals, requests: make(chan call),
	}
	h.Cwd = cmp.Or(h.Cwd, h.Dir)
	h.beginRecords(self.ID)
	h.listen(self.ID)
	// The switch lets Linux exercise the path that macOS always takes.
	proc.AdoptOrphans(env.Get("CA_NO_SUBREAPER") == "")
	return h.supervise()
}

func (h *host) supervise() error {
	m := machine{phase: launching, cause: cmp.Or(h.Cause, Launch), slept: h.SleepsOnFailure}
	if h.Asleep {
		m = m.fallAsleep()
	}
	for !m.phase.final() {
		e := h.work(m)
		next := m.next(e)
		h.debug.Note(h.Agent, "host", "%s, then %s (%s): now %s", m.phase, e.kind, cmp.Or(e.ending.How, e.why), next.phase)
		h.record(m, e, next)
		m = next
		if m.phase != launching && m.phase != starting {
			h.unmuteKeys(false)
		}
	}
	return h.leave(m.phase)
}

// work carries out a phase.
func (h *host) work(m machine) event {
	if m.phase == ending {
		return h.run.end()
	}
	if e, isAsked := h.wait(0); isAsked {
		return e
	}
	switch m.phase {
	case launching:
		return h.launch(m)
	case backingOff:
		return h.backOff(m.delay())
	case holding:
		return h.onceUnlocked(abandoned)
	case asleep:
		return h.doze()
	}
	return h.run.watch()
}

// wait pauses until a signal comes or the time is up. It returns a request, if
// there is one.
func (h *host) wait(limit time.Duration) (event, bool) {
	if h.asked == nil {
		h.pause(limit)
	}
	if e := h.asked; e != nil {
		h.asked = nil
		return *e, true
	}
	return event{}, false
}

// pause returns the signal that cut it short, or nil. It leaves a request in asked.
func (h *host) pause(limit time.Duration) os.Signal {
	var sig os.Signal
	timer := time.NewTimer(max(limit, time.Millisecond))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case c := <-h.requests:
		if h.ask(opEvents[c.Op], c.Why) {
			h.waiting = append(h.waiting, c)
		} else {
			c.answer(reply{})
		}
		return nil
	case sig = <-h.signals:
	}
	why := fmt.Sprintf("a signal (%s)", sig)
	switch sig {
	case syscall.SIGHUP, syscall.SIGTERM:
		h.ask(askedToStop, why)
		h.hungUp = sig == syscall.SIGHUP
	case holdSignal:
		h.ask(askedToHold, why)
	case wakeSignal:
		h.ask(woken, why)
	case syscall.SIGTSTP:
		// The program has dropped its interface and waits for the SIGCONT that a
		// shell's fg would send. It needs a moment to get there.
		time.Sleep(150 * time.Millisecond)
		h.swallow("undoing Ctrl+Z", terminate.ResumeOwnGroup())
	case syscall.SIGINT, syscall.SIGCHLD:
		if h.run != nil {
			h.run.signalled(sig)
		}
	}
	return sig
}

// ask keeps a request for the machine, unless there is nothing to do for it.
func (h *host) ask(kind eventKind, why string) (kept bool) {
	if kind == woken && h.file.Phase != state.Asleep {
		return false
	}
	h.asked = &event{kind: kind, why: why}
	return true
}

func (h *host) backOff(delay time.Duration) event {
	h.term.say("ca: %s ended unexpectedly; starting it again in %s (Ctrl+C for a shell)", h.home.Name, delay)
	for deadline := time.Now().Add(delay); h.asked == nil && time.Now().Before(deadline); {
		if h.pause(time.Until(deadline)) == syscall.SIGINT {
			return event{kind: interrupted}
		}
	}
	return event{kind: timeUp}
}

// swallow is for an error that must not end the agent, and that nobody is there
// to be shown.
func (h *host) swallow(doing string, err error) { h.debug.Error(h.Agent, doing, err) }
