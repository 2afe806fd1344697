package host

import (
	"time"

	"ca/internal/program"
)

// phase is where a host stands. docs/architecture.md draws the phases.
type phase string

const (
	launching  phase = "launching"   // about to start the program
	starting   phase = "starting"    // it has been started, and is not up yet
	running    phase = "running"     // it has shown its input box or a dialog
	ending     phase = "ending"      // ending it, as asked
	backingOff phase = "backing off" // waiting to start it again
	holding    phase = "holding"     // keeping the pane for a successor
	asleep     phase = "asleep"      // keeping the pane and the environment, with no program

	// The host does not come back from these.
	stopped phase = "stopped" // as asked
	failed  phase = "failed"  // the first start did not come up
	exited  phase = "exited"  // the user left the program, and gets a shell
	gaveUp  phase = "gave up" // it cannot be kept running; the user gets a shell
)

func (p phase) final() bool { return p == stopped || p == failed || p == exited || p == gaveUp }

// Cause is why a program is started, as on_start is told.
type Cause string

// The causes.
const (
	Launch  Cause = "launch"
	Restart Cause = "restart"
	crash   Cause = "crash"
	wake    Cause = "wake"
)

// event is what ends a phase.
type event struct {
	kind eventKind
	// why is who asked, or why a start was refused.
	why string
	// ending and lasted describe the run, for ended.
	ending program.Ending
	lasted time.Duration
	// hasFallback is for launched.
	hasFallback bool
}

type eventKind string

const (
	launched     eventKind = "launched"
	refused      eventKind = "refused"  // it must not be started again
	differed     eventKind = "differed" // it was ended, since it came up otherwise than its recipe says
	cameUp       eventKind = "came up"
	ended        eventKind = "ended"
	askedToStop  eventKind = "asked to stop"
	askedToHold  eventKind = "asked to hold"
	askedToSleep eventKind = "asked to sleep"
	woken        eventKind = "woken"
	timeUp       eventKind = "time up"
	interrupted  eventKind = "interrupted" // Ctrl+C in the pane
	abandoned    eventKind = "abandoned"   // whoever asked it to hold has gone
)

const (
	// maxCrashes in a row make the host give up. A run that lasts for
	// stableAfter starts the count again.
	maxCrashes  = 5
	stableAfter = time.Minute
	firstDelay  = 500 * time.Millisecond
)

// machine is the host's state. Its methods are pure, and decide all that the
// host does next.
type machine struct {
	phase phase
	cause Cause
	// again is true if the program has asked for the next start, and extra are the flags that it wants for that.
	again bool
	extra []string
	// hasFallback is true while there are earlier flags to try, should a start fail.
	hasFallback bool
	// repeats is true if the next start keeps the recipe of the one before, which did not come up.
	repeats bool
	// differed is true once a start has been ended for differing from its recipe.
	differed bool

	everUp  bool
	crashes int
	// goal is the phase that was last asked for, to follow the program's end.
	goal phase
	// slept is true from a sleep until the program next comes up. A start that fails
	// meanwhile leads back to sleep.
	slept bool
}

// goals are the phases that the requests ask for.
var goals = map[eventKind]phase{askedToStop: stopped, askedToHold: holding, askedToSleep: asleep}

// delay is how long to back off.
func (m machine) delay() time.Duration { return firstDelay << (m.crashes - 1) }

// next returns the state after an event.
func (m machine) next(e event) machine {
	switch e.kind {
	case askedToStop, askedToHold, askedToSleep:
		m.goal = goals[e.kind]
		if m.phase == starting || m.phase == running {
			m.phase = ending
			return m
		}
		return m.asAsked()
	case launched:
		m.phase, m.again, m.extra, m.hasFallback, m.repeats = starting, false, nil, e.hasFallback, false
	case cameUp:
		m.phase, m.everUp, m.hasFallback, m.slept = running, true, false, false
	case differed:
		return m.afterDifference()
	case ended:
		if m.phase == ending {
			return m.asAsked()
		}
		return m.afterEnd(e)
	case timeUp:
		switch m.phase {
		case holding:
			m.phase = stopped
		case backingOff:
			m.phase = launching
		}
	case woken:
		m.phase, m.cause = launching, wake
	case abandoned:
		m.phase, m.cause, m.differed = m.unlessSlept(launching), Restart, false
	case refused:
		m.phase = m.givingUp()
	case interrupted:
		m.phase = gaveUp
	}
	return m
}

// afterDifference tries once more. The first start may have had the session forget something, or
// someone may have changed a setting just as it came up.
func (m machine) afterDifference() machine {
	if m.differed {
		m.phase, m.differed = m.givingUp(), false
		return m
	}
	m.phase, m.differed, m.repeats = launching, true, true
	return m
}

// givingUp is the phase after a start that must not be made again.
func (m machine) givingUp() phase {
	if !m.everUp {
		return m.unlessSlept(failed)
	}
	return m.unlessSlept(gaveUp)
}

func (m machine) asAsked() machine {
	if m.goal == asleep {
		return m.fallAsleep()
	}
	m.phase = m.goal
	return m
}

// fallAsleep counts the program as having been up, since nobody else checks that the
// session is still free when a key wakes it.
func (m machine) fallAsleep() machine {
	m.phase, m.slept, m.everUp, m.crashes = asleep, true, true, 0
	m.hasFallback, m.again, m.extra, m.repeats, m.differed = false, false, nil, false, false
	return m
}

// unlessSlept keeps an agent asleep that has not come up since it slept.
func (m machine) unlessSlept(next phase) phase {
	if m.slept {
		return asleep
	}
	return next
}

// afterEnd decides what follows an end that nobody asked the host for.
func (m machine) afterEnd(e event) machine {
	kind := e.ending.Kind
	if e.lasted > stableAfter {
		m.crashes = 0
	}
	mayRetry := m.crashes < maxCrashes
	m.differed = false
	switch {
	case kind == program.Restart:
		m.phase, m.cause, m.again, m.extra = launching, Restart, true, e.ending.Flags
	case m.hasFallback && (kind != program.Transient || !mayRetry):
		m.phase, m.hasFallback, m.repeats = launching, false, true
	case m.slept && (kind != program.Transient || !mayRetry):
		// Giving up would lose the environment, and the next wake may work.
		return m.fallAsleep()
	case kind == program.Left && m.everUp:
		m.phase = exited
	case m.everUp && mayRetry:
		m.phase, m.cause, m.crashes = backingOff, crash, m.crashes+1
	case m.everUp:
		m.phase = gaveUp
	case kind == program.Transient && mayRetry:
		m.phase, m.crashes = backingOff, m.crashes+1
	default:
		m.phase = failed
	}
	return m
}
