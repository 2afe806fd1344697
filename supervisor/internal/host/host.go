// Package host is the process in an agent's pane.
//
// It does no job control: it and Copilot share the terminal's foreground
// process group. That is the one arrangement in which a superseded Copilot can
// be killed without the live one losing the keyboard.
//
// Everything happens on one goroutine, so reaping any child cannot take the
// exit status of a subprocess that is being waited for.
package host

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"ca/internal/environ"
	"ca/internal/fleet"
	"ca/internal/hooks"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/state"
	"ca/resolver"
	"ca/tmux"
)

// Hold asks a host to end its Copilot and then keep the pane open for a
// successor. SIGTERM and SIGHUP ask it to end its Copilot and exit.
const Hold = syscall.SIGUSR1

// Grace is how long Copilot gets between SIGTERM and SIGKILL, and ServerGrace
// is the same for what it leaves behind.
const (
	Grace       = 10 * time.Second
	ServerGrace = time.Second
)

const (
	// maxCrashes in a row make the host give up. A run that lasts for
	// stableAfter starts the count again.
	maxCrashes  = 5
	stableAfter = time.Minute
	firstDelay  = 500 * time.Millisecond
	holdLimit   = 3 * time.Minute
)

type host struct {
	Spec
	env     environ.List
	home    copilot.Home
	pins    resolver.Store
	store   state.Dir
	journal journal.Journal
	tmux    tmux.Server
	term    terminal
	signals chan os.Signal

	run state.Run
	// pinned is the session that this host last wrote to the pin.
	pinned string
	// unsaved is true while the run file could not be written.
	unsaved bool
	// stop is the signal that asked the host to end, or nil.
	stop os.Signal
	// state is the one last journalled.
	state fleet.State
}

// Run hosts the agent that the pipe describes. After a deliberate exit it does
// not return, but becomes the user's shell.
func Run(pipe string) error {
	// A host lives for weeks beside a dozen others, and does almost nothing.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)
	signals := make(chan os.Signal, 64)
	// A handler, unlike ignoring, is not passed on to Copilot.
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTSTP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTERM, Hold)
	spec, err := receive(pipe)
	if err != nil {
		return err
	}
	self, _ := proc.Lookup(os.Getpid())
	if self.Session != self.PID || self.TTY == 0 {
		return fmt.Errorf("a host must be its pane's own process; start the agent with `ca %s`", spec.Agent)
	}
	pane := environ.List(os.Environ()).Only(fleet.PaneVariables...)
	h := &host{
		Spec: spec, env: spec.Env.list().Without(fleet.PaneVariables...).With(pane...).With("PWD=" + spec.Dir),
		home: copilot.Home(spec.CopilotHome), pins: resolver.Store(spec.CopilotHome),
		store: state.Dir(spec.StateDir), journal: journal.In(spec.StateDir),
		tmux: tmux.Server{Bin: spec.Tmux, Socket: spec.Socket},
		term: openTerminal(), signals: signals, run: state.Run{Host: self.ID},
	}
	// The switch lets Linux exercise the path that macOS always takes.
	proc.AdoptOrphans(h.env.Get("CA_NO_SUBREAPER") == "")
	return h.supervise()
}

func (h *host) supervise() error {
	cause, crashes, everUp := "launch", 0, false
	for {
		end := h.runCopilot(cause)
		if everUp = everUp || end.wasUp; end.wasUp {
			h.Prompt = ""
		}
		switch {
		case h.stop != nil:
		case end.restart != nil:
			cause, h.Flags = "restart", end.restart.Args
		case end.deliberate && everUp:
			h.log(journal.Exit, end.how)
			return h.leave(state.Exited, "")
		default:
			if end.lasted > stableAfter {
				crashes = 0
			}
			crashes++
			if !everUp && (crashes > maxCrashes || !copilot.StoreBusy(end.words)) {
				h.log(journal.Exit, "the start failed: "+end.report())
				h.setPhase(state.Failed, end.report())
				return nil
			}
			if everUp {
				cause = "crash"
				h.log(journal.Crash, end.report())
				h.report(fleet.Crashed, end.how)
			}
			if crashes > maxCrashes {
				return h.leave(state.Crashed, end.report())
			}
			if interrupted := h.backOff(firstDelay << (crashes - 1)); interrupted {
				return h.leave(state.Crashed, end.report())
			}
		}
		if h.stop == Hold && h.hold() {
			cause = "restart"
		}
		if h.stop != nil {
			h.markStopped()
			return nil
		}
		if err := h.chooseNext(cause); err != nil {
			return h.leave(state.Crashed, err.Error())
		}
	}
}

// chooseNext picks the session for the next run, and makes sure that nobody
// opened it while Copilot was down.
func (h *host) chooseNext(cause string) error {
	if cause == "launch" {
		return nil
	}
	h.Why = "its pin, after a " + cause
	// A pin that could not be written is out of date.
	if pin, _ := h.pins.Pin(h.Agent); pin != "" && h.pinned == h.Session {
		h.Session = pin
	}
	holders, _ := fleet.HoldersOf(h.home, h.Session, filepath.Base(h.Bin))
	if len(holders) > 0 {
		return fmt.Errorf("session %s is now open in %s, so Copilot was not started again", h.Session, holders[0])
	}
	return nil
}

// backOff waits before a retry, and reports whether the user pressed Ctrl+C.
func (h *host) backOff(delay time.Duration) (interrupted bool) {
	h.setPhase(state.Starting, "")
	h.term.say("ca: Copilot ended unexpectedly; starting it again in %s (Ctrl+C for a shell)", delay)
	for deadline := time.Now().Add(delay); h.stop == nil && time.Now().Before(deadline); {
		if h.pause(time.Until(deadline)) == syscall.SIGINT {
			return true
		}
	}
	return false
}

// pause sleeps until a signal comes or the time is up.
func (h *host) pause(limit time.Duration) os.Signal {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case sig := <-h.signals:
		switch sig {
		case syscall.SIGHUP, syscall.SIGTERM, Hold:
			h.stop = sig
		case syscall.SIGTSTP:
			// Copilot has dropped its interface and waits for the SIGCONT
			// that a shell's fg would send. It needs a moment to get there.
			time.Sleep(150 * time.Millisecond)
			_ = syscall.Kill(0, syscall.SIGCONT)
		}
		return sig
	}
}

// copilotEnv marks Copilot, and so all that it starts, as this agent's.
func (h *host) copilotEnv() environ.List {
	return h.env.With(fleet.AgentVariable+"="+h.Agent, fleet.HostVariable+"="+strconv.Itoa(os.Getpid()))
}

func (h *host) fire(event, reason string) {
	child, err := hooks.Fire(h.Self, h.env.With(h.Locators...), hooks.Event{Name: event, Agent: h.Agent, Session: h.Session, Workspace: h.Dir, Reason: reason})
	if err != nil {
		h.log(journal.Hook, fmt.Sprintf("%s could not run: %v", event, err))
		return
	}
	_ = child.Release()
}
