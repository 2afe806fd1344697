package host

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"ca/internal/fleet"
	"ca/internal/hooks"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/state"
)

// The host polls two files instead of watching them: kqueue would need a
// descriptor for each of thousands of old logs, Linux allows a user only 128
// inotify instances, and Copilot replaces both files now and then.
const (
	restInterval  = 700 * time.Millisecond
	quickInterval = 40 * time.Millisecond
	// settle is how long the input box must show before Copilot counts as up.
	// A start-up dialog or a failure can still follow its first frame.
	settle = 250 * time.Millisecond
	// strangeAfter is when a Copilot that has opened its session counts as up
	// even though its screen is not recognised.
	strangeAfter = 15 * time.Second
)

// watch follows one run: a started Copilot and all that it restarts into.
type watch struct {
	*host
	cause   string
	started time.Time
	root    int
	tree

	procLog *copilot.Tail
	fg      copilot.Foreground
	// unsettled is since when the host has been looking for a Copilot, and
	// nextScan is when it may look again.
	unsettled, nextScan time.Time

	up bool
	// promptSince is when the input box was first seen, and dialog is the
	// start-up dialog last seen. atPrompt ends the reading of the screen.
	promptSince, nextCapture time.Time
	dialog                   string
	atPrompt                 bool

	turns
}

// runCopilot starts Copilot and returns once it, and what it left, are gone.
func (h *host) runCopilot(cause string) ending {
	now := time.Now()
	w := &watch{host: h, cause: cause, started: now, unsettled: now}
	h.term.clear()
	args := append([]string{h.Bin}, copilot.StartArgs(h.Session, h.Dir, h.Flags, h.Prompt)...)
	child, err := os.StartProcess(h.Bin, args, &os.ProcAttr{Dir: h.Dir, Env: h.copilotEnv(), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return ending{how: "could not be run", words: err.Error()}
	}
	w.root = child.Pid
	_ = child.Release()
	h.run.Tried = h.Session
	h.setPhase(state.Starting, "")
	h.journal.Add(journal.Entry{Agent: h.Agent, Kind: journal.Start, Session: h.Session, PID: w.root, Evidence: h.Why})
	h.report(fleet.Starting, cause)
	for h.stop == nil && w.step() {
		interval := restInterval
		if !w.unsettled.IsZero() || !w.atPrompt {
			interval = min(pace(w.started, w.unsettled), restInterval)
		}
		if h.pause(interval) == syscall.SIGCHLD {
			w.nextScan = time.Time{}
		}
	}
	return w.end()
}

// pace is how long to wait between looks: briefly just after a change, and
// longer the longer nothing comes of it.
func pace(since ...time.Time) time.Duration {
	interval := 5 * time.Second
	for _, t := range since {
		interval = min(interval, max(time.Since(t)/15, quickInterval))
	}
	return interval
}

// step takes one look, and reports whether the run goes on.
func (w *watch) step() (running bool) {
	defer func() {
		if fault := recover(); fault != nil {
			w.log(journal.Crash, fmt.Sprint("the host recovered from a fault of its own: ", fault))
			running = true
		}
	}()
	lostMember := w.reapChildren()
	w.readLog()
	steady := w.live != nil && !lostMember && w.fg.Session != "" && !w.fg.Closed && !w.pending && w.live.Alive()
	switch {
	case steady:
		w.unsettled = time.Time{}
	case w.unsettled.IsZero():
		w.unsettled, w.nextScan = time.Now(), time.Time{}
	}
	if !steady && (time.Now().After(w.nextScan) || w.live != nil && !w.dying && !w.live.Alive()) {
		if !w.scan() {
			return false
		}
		w.nextScan = time.Now().Add(pace(w.unsettled) - quickInterval/2)
	}
	if w.live == nil || w.dying {
		return true
	}
	if !w.atPrompt && time.Now().After(w.nextCapture) {
		w.readScreen()
		w.nextCapture = time.Now().Add(min(pace(w.started), 2*time.Second) - quickInterval/2)
	}
	if w.up {
		w.followSession()
		w.followTurns()
	}
	if w.unsaved {
		w.save()
	}
	return true
}

func (w *watch) readLog() {
	if w.procLog != nil {
		w.fg = copilot.FollowForeground(w.procLog, w.fg)
	}
}

// shown returns the session on screen, or "" while there is none to pin.
func (w *watch) shown() (session, evidence string) {
	if w.fg.Session == "" {
		return w.fallback.Session, w.fallback.Evidence
	}
	w.live.Foreground = w.fg
	if w.fg.Session == w.pinned || w.home.Has(w.fg.Session) && !fleet.NewProbe(w.home).Throwaway(w.live) {
		return w.fg.Session, fmt.Sprintf("pid %d registered it as the foreground session", w.live.PID)
	}
	return "", ""
}

// followSession moves the pin to the session on screen.
func (w *watch) followSession() {
	if session, evidence := w.shown(); session != "" && (session == w.pinned || w.home.Has(session)) {
		w.Session = session
		w.pin(evidence)
	}
}

// readScreen decides when Copilot is up. No file says so.
func (w *watch) readScreen() {
	session, _ := w.shown()
	if session == "" || w.fg.Session == "" && time.Since(w.started) < time.Second {
		return
	}
	pane := os.Getenv("TMUX_PANE")
	texts, _ := w.tmux.Capture(context.Background(), pane)
	screen := copilot.ParseScreen(texts[pane])
	switch {
	case screen.Dialog != "":
		w.dialog, w.promptSince = screen.Dialog, time.Time{}
	case screen.Prompt && w.promptSince.IsZero():
		w.promptSince = time.Now()
		return
	case screen.Prompt && time.Since(w.promptSince) >= settle,
		!screen.Prompt && !w.up && w.fg.Session != "" && time.Since(w.fg.At) > strangeAfter:
		w.dialog, w.atPrompt = "", true
	default:
		return
	}
	if !w.up {
		w.up = true
		w.followSession()
		w.setPhase(state.Running, "")
		w.fire(hooks.OnStart, w.cause)
		debug.FreeOSMemory()
	}
}

// adopt makes c the Copilot that the host follows.
func (w *watch) adopt(c fleet.Copilot) {
	if w.live != nil && w.live.ID == c.ID && w.live.Log == c.Log {
		return
	}
	if w.live != nil && w.live.ID != c.ID && w.up {
		// A restarted child may open with a dialog of its own.
		w.atPrompt, w.promptSince, w.started, w.nextCapture = false, time.Time{}, time.Now(), time.Time{}
	}
	w.live, w.fg, w.procLog = &c, copilot.Foreground{}, nil
	w.loader = copilot.OriginOf(proc.Environ(c.PID)).Loader
	if c.Log != "" {
		w.procLog = copilot.NewTail(c.Log)
		w.readLog()
	}
	// Before it is up, the run file would only record wrappers going by.
	w.run.Live, w.run.Log, w.unsaved = c.ID, c.Log, w.up
}
