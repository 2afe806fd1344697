package host

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/supervisor/internal/policy"
)

// The host polls its files instead of watching them: kqueue would need a
// descriptor for each of thousands of old logs, Linux allows a user only 128
// inotify instances, and programs replace their logs now and then.
const (
	restInterval  = 700 * time.Millisecond
	quickInterval = 40 * time.Millisecond
	// For typingSpell after a key the host looks every typingInterval, so that it
	// sees a draft being stashed before the session is left.
	typingInterval = 150 * time.Millisecond
	typingSpell    = 5 * time.Second
	// busyCaptureEvery spaces out the captures of a screen whose spinner turns.
	busyCaptureEvery = 1400 * time.Millisecond

	// passingState is how long starting or unknown must last to be announced.
	// Every switch of session passes through them.
	passingState = time.Second
)

// run follows one start of the program, and all that it restarts into.
type run struct {
	*host
	cause Cause
	began time.Time
	root  int
	// askedForRestart is true if the run before this one asked for it.
	askedForRestart bool
	tree

	// corrected and interim are as in the program's Start.
	corrected recipe.Settings
	interim   bool
	// check is of the latest process, and hasPassed is true once any has passed. differs, unless
	// empty, is why the live one is to be replaced.
	check     check
	hasPassed bool
	differs   string
	// hasRegained is true while a switch of session has given it back a permission that it had dropped.
	hasRegained bool

	// unsettled is since when the host has been looking for the live process,
	// and nextScan is when it may look again.
	unsettled, nextScan time.Time
	// up is true once any process of the run has come up, and upProcess is the
	// latest to have done so.
	up        bool
	upProcess proc.ID
	// startDialog is true if a dialog came before any input box.
	startDialog bool

	// screenStale and shellsStale ask for another look at each.
	screenStale, shellsStale bool
	captured, boxSince       time.Time
	// passingSince is when the verdict became starting or unknown.
	passingSince time.Time
	// request is the open dialog, as of the capture and the record at requestAt.
	// unclearSince is since when those two have not agreed on it.
	request      program.Request
	requestAt    [2]time.Time
	unclearSince time.Time
	// events have happened, and have not been announced.
	events  []program.Event
	turns   turnTracker
	keys    keyTrail
	stashes stashes
	// oldShellTried and oldShellUntil pace closeOldShell.
	oldShellTried, oldShellUntil time.Time
}

// watch follows the run until it first comes up, ends, or is asked to.
func (r *run) watch() event {
	for wasUp := r.up; r.look(); {
		if r.differs != "" {
			return r.replace()
		}
		if r.up && !wasUp {
			return event{kind: cameUp}
		}
		if e, isAsked := r.wait(r.interval()); isAsked {
			return e
		}
	}
	// At a shutdown the program may act on its SIGTERM before the host sees its own.
	for deadline := time.Now().Add(100 * time.Millisecond); time.Now().Before(deadline); {
		if e, isAsked := r.wait(time.Until(deadline)); isAsked {
			return e
		}
	}
	return r.explainEnd()
}

func (r *run) signalled(sig os.Signal) {
	if sig == syscall.SIGINT {
		r.keys.pressed(time.Now())
	}
	r.nextScan = time.Time{}
}

func (r *run) interval() time.Duration {
	interval := restInterval
	if time.Since(r.keys.last) < typingSpell {
		interval = typingInterval
	}
	if time.Since(r.unclearSince) < requestTime {
		interval = min(interval, pace(r.unclearSince))
	}
	if !r.unsettled.IsZero() {
		interval = min(interval, pace(r.unsettled))
	}
	if r.stack != nil && r.upProcess != r.stack.Inner().ID {
		interval = min(interval, pace(r.stack.Inner().Started))
	}
	if r.stack != nil && !r.isChecked() && r.stack.Screen.Box {
		interval = min(interval, typingInterval)
	}
	return interval
}

// pace is how long to wait between looks: briefly just after a change, and
// longer the longer nothing comes of it.
func pace(since time.Time) time.Duration {
	return min(max(time.Since(since)/15, quickInterval), 5*time.Second)
}

// look takes one look, and reports whether the run goes on.
func (r *run) look() (goesOn bool) {
	defer func() {
		if fault := recover(); fault != nil {
			r.log(journal.Crash, fmt.Sprint("the host recovered from a fault of its own: ", fault))
			r.swallow("watching", fmt.Errorf("%v: %s", fault, debug.Stack()))
			goesOn = true
		}
	}()
	now := time.Now()
	r.readTerminal(now)
	lostMember := r.reapChildren()
	r.poll(now)
	if !r.followProcesses(lostMember, now) {
		return false
	}
	if r.stack == nil || r.dying {
		return true
	}
	if r.readScreen(now); r.stack.NeedsPoll() {
		r.poll(now)
	}
	r.settleKeys(now)
	r.readShells()
	r.stack.Pin, r.stack.HostStarting = r.pinFacts(), r.upProcess != r.stack.Inner().ID
	r.stack.Judge(now)
	r.stack.Note(r.debug, r.Agent)
	if !r.isChecked() {
		r.checkLive(now)
	}
	r.followSettings()
	// A dialog that comes before the session needs keys, and so cannot wait for the check.
	mayTakeKeys := r.differs == "" && !r.hasRegained && (r.isChecked() || isBeforeSession(r.stack))
	if mayTakeKeys && (r.isChecked() || r.isUp(now)) && r.unmuteKeys(true) && r.stack.HostStarting {
		r.comeUp()
	}
	if r.up {
		r.followSession(r.stack)
		r.saveView(r.stack)
		r.announceVerdict(now)
		r.closeOldShell(now)
		r.considerSleep(now)
	}
	return true
}

func (r *run) readTerminal(now time.Time) {
	input, output := r.term.activity(now)
	if input {
		r.keys.pressed(now)
	}
	r.screenStale = r.screenStale || output
}

func (r *run) poll(now time.Time) {
	if r.stack == nil {
		return
	}
	last := r.stack.Activity.Last
	events := r.stack.Poll(now)
	r.swallow("reading the session's events", r.stack.Err)
	r.followSettings()
	r.events = append(r.events, events...)
	r.keys.sawRecords(events, r.stack.Activity.Turn, now)
	if !r.stack.Activity.Last.Equal(last) {
		r.shellsStale = true
	}
}

// inStep reports whether the log alone settles that the program is working.
func (r *run) inStep() bool {
	a := r.stack.Activity
	return a.Turn && a.Lapse == 0 && a.Dialog == ""
}

// readScreen captures the pane, if it has been written to.
func (r *run) readScreen(now time.Time) {
	s := r.stack
	defer func() { s.Stashes = r.stashes.see(s.Shown, s.Screen, now) }()
	noSessionYet := s.Shown.Session == "" || s.Shown.Rank < program.ByMemory && now.Sub(r.began) < time.Second
	onlySpinning := r.up && s.Verdict.State == api.Working && (r.inStep() || !r.shellsStale) && now.Sub(r.keys.last) > typingSpell
	needsScreenToStart := s.Home.AsksFirst || s.Home.TellsInTitle
	if !r.screenStale || !r.up && noSessionYet && !needsScreenToStart || onlySpinning && now.Sub(r.captured) < busyCaptureEvery {
		return
	}
	before := s.Screen
	err := fleet.Capture(context.Background(), r.tmux, s)
	r.swallow("capturing the pane", err)
	// The view is of use to others only if it was taken after the last output's second.
	r.captured, r.screenStale = now, err != nil || r.up && !s.ScreenIsFinal()
	r.shellsStale = r.shellsStale || s.Screen != before
	r.startDialog = !s.Drew && (r.startDialog || s.Screen.Dialog != "")
}

// settleKeys tells the key trail that the program has gone on. A program that waits for a processor
// may not have got round to its keys.
func (r *run) settleKeys(now time.Time) {
	if !r.keys.isInDoubt() || !r.stack.Screen.Recognised() || r.stack.Closed {
		return
	}
	if r.screenStale {
		now = r.captured
	}
	if p, isAlive := proc.Lookup(r.stack.Inner().PID); isAlive && !p.Runnable {
		r.keys.sawGoingOn(now)
	}
}

// readShells reads the process table when a turn has ended, and again only when
// something has changed.
func (r *run) readShells() {
	known := proc.IDs(r.stack.Shells)
	if r.up && !r.inStep() && (r.shellsStale || len(proc.Wait(known, 0)) < len(known)) {
		r.swallow("looking for shells", r.stack.ReadShells())
		r.shellsStale = false
	}
}

func (r *run) isUp(now time.Time) bool {
	s := r.stack
	if !s.Screen.Box || s.Shown.Changing {
		r.boxSince = now
	}
	return policy.CameUp(s.Shown, s.Screen, s.Home.AsksFirst, r.boxSince, now)
}

func (r *run) comeUp() {
	cause := r.cause
	if r.up {
		cause = Restart
	}
	r.up, r.upProcess, r.screenStale = true, r.stack.Inner().ID, true
	r.stack.HostStarting = false
	r.stack.Judge(time.Now())
	if !r.hasPassed {
		r.keepRecipe()
	}
	r.recordUp(r.stack)
	r.fire(hooks.Event{Name: hooks.OnStart, Reason: string(cause)})
	debug.FreeOSMemory()
}
