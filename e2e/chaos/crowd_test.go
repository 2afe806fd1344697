package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// The crowd is the commands and accidents that race each other within a step.

// action runs beside others. What it returns, unless nil, updates the run's knowledge once
// they have all ended.
type action struct {
	run func() (learn func())
	// phase orders the learning, since what a command meant can turn on a kill beside it.
	phase phase
	// reshapes and creates are the agent that it renames or moves, and that it would make if
	// the name were free.
	reshapes, creates *agent
}

type phase int

const (
	commands phase = iota
	kills
	reshapes
)

// startCrowd starts actions on the agents. Those that concern the whole fleet need all of them.
func (w *world) startCrowd(size int, among []*agent) (wait func()) {
	var crowd []action
	for len(crowd) < size {
		next := w.chooseAction(pick(w, among), len(among) == len(w.agents))
		clashes := func(other action) bool {
			return next.reshapes != nil && (next.reshapes == other.reshapes || next.reshapes == other.creates) || next.creates != nil && next.creates == other.reshapes
		}
		if !slices.ContainsFunc(crowd, clashes) {
			crowd = append(crowd, next)
		}
	}
	slices.SortStableFunc(crowd, func(a, b action) int { return cmp.Compare(a.phase, b.phase) })
	lessons := make([]func(), size)
	var running sync.WaitGroup
	for i, act := range crowd {
		delay := w.upTo(150 * time.Millisecond)
		running.Go(func() {
			time.Sleep(delay)
			lessons[i] = act.run()
		})
	}
	return func() {
		running.Wait()
		for _, learn := range lessons {
			if learn != nil {
				learn()
			}
		}
	}
}

func (w *world) chooseAction(a *agent, wholeFleet bool) action {
	name, killAfter, patience := a.name, time.Duration(0), w.scaled(3*time.Second).String()
	if w.random.IntN(8) == 0 {
		killAfter = w.upTo(400 * time.Millisecond)
	}
	if len(a.work) > 0 {
		patience = w.scaled(400 * time.Millisecond).String()
	}
	brief := w.scaled(400 * time.Millisecond).String()
	command := func(learn func(testbed.Result), args ...string) action {
		return action{run: func() func() {
			r := w.ca(killAfter, args...)
			return func() { learn(r) }
		}}
	}
	plain := func(args ...string) action { return command(func(testbed.Result) {}, args...) }
	ending := func(args ...string) action {
		return command(func(r testbed.Result) { a.granted = a.granted && r.Code != 0 }, args...)
	}
	switched := func(r testbed.Result) {
		if r.Code != 3 && !sentNothing(r) {
			w.ledger.switched(a, r.Code == 0)
		}
	}
	wasUnprompted := w.ledger.latest(a) == ""
	restarted := func(testbed.Result) { w.noteRestart(a, wasUnprompted) }
	renewed := func(r testbed.Result) { switched(r); a.dirs = append(a.dirs, a.workspace) }
	up := plain("up", name)
	up.creates = a
	mayBreakDisk := wholeFleet && w.isCopilot
	return draw(w, []option[action]{
		{12, up},
		{24, w.send(a, killAfter, patience)},
		{6, command(switched, "send", name, "--command", w.fresh, "--timeout", patience)},
		{when(w.isCopilot, 6), command(restarted, "send", name, "--command", "/restart", "--timeout", patience)},
		{2, command(renewed, "new", name)},
		{4, ending("stop", name)},
		{5, ending("restart", name)},
		{4, ending("sleep", name)},
		{3, command(drained(a), "drain", name, "--timeout", brief)},
		{4, plain("resume", name)},
		{3, plain("doctor", "--fix", name)},
		{2, w.rename(a, killAfter)},
		{2, w.move(a, killAfter)},
		{3, w.kill("the program", a)},
		{2, w.kill("the host", a)},
		{when(wholeFleet, 2), plain("up", "--all")},
		{when(wholeFleet, 10), plain("resume")},
		{when(wholeFleet, 6), plain("doctor", "--fix")},
		{when(wholeFleet, 1), command(drained(w.agents...), "drain", "--timeout", brief)},
		{when(wholeFleet, 1), plain("restart", "--all")},
		{when(wholeFleet, 1), plain("restart", "--all", "--when-idle", "--timeout", brief)},
		{when(wholeFleet, 1), w.killServer()},
		{when(mayBreakDisk, 1), w.breakDisk("fill the state folder", w.disk.fill)},
		{when(mayBreakDisk, 1), w.breakDisk("make the state folder read-only", w.disk.freeze)},
		{when(w.disk.isBroken(), 40), action{run: func() func() { w.disk.heal(); return nil }}},
	})
}

func drained(agents ...*agent) func(testbed.Result) {
	return func(testbed.Result) {
		for _, a := range agents {
			a.mayBeDrained = true
		}
	}
}

func (w *world) send(a *agent, killAfter time.Duration, patience string) action {
	name, directive := a.name, fmt.Sprintf("[slow %s]", w.upTo(400*time.Millisecond).Round(time.Millisecond))
	return action{run: func() func() {
		text := w.ledger.prompt(a, directive)
		w.sent(text, w.ca(killAfter, "send", name, text, "--timeout", patience))
		return nil
	}}
}

func sentNothing(r testbed.Result) bool { return strings.Contains(r.Err, "nothing was sent") }

// sent holds a send to its word.
func (w *world) sent(text string, r testbed.Result) {
	if r.Code == 0 {
		w.ledger.accept(text)
	} else if sentNothing(r) {
		w.ledger.deny(text)
	}
}

func (w *world) rename(a *agent, killAfter time.Duration) action {
	// Each name is used again and again.
	next := a.name[:1]
	if next == a.name {
		next += next
	}
	return w.reshape(a, killAfter, []string{"rename", a.name, next}, func() {
		if _, listed := w.Agents()[a.name]; listed {
			w.T.Errorf("%s is still listed, after its rename to %s", a.name, next)
		}
		a.name = next
	})
}

func (w *world) move(a *agent, killAfter time.Duration) action {
	from, to := a.workspace, a.root+"/one"
	if from == to {
		to = a.root + "/two"
	}
	return w.reshape(a, killAfter, []string{"move", a.name, "--dir", to}, func() {
		a.workspace = to
		for i, dir := range a.dirs {
			if a.dirs[i] = to; dir == from+"/below" {
				a.dirs[i] = to + "/below"
			}
		}
	})
}

// reshape runs a command again, as its user would, if it may have been left half done.
func (w *world) reshape(a *agent, killAfter time.Duration, args []string, done func()) action {
	return action{phase: reshapes, reshapes: a, run: func() func() {
		r := w.ca(killAfter, args...)
		return func() {
			if r.Code == 3 || r.Code != 0 && len(a.work) > 0 {
				return
			}
			w.disk.heal()
			w.Until("`ca "+args[0]+"` has been finished", func() bool {
				if r.Code == 3 {
					w.tidy(w.status(a))
				}
				if strings.Contains(r.Err, "ca resume") {
					w.liftDrain(a)
				}
				if r.Code != 0 {
					r = w.ca(0, args...)
				}
				return r.Code == 0
			})
			done()
		}
	}}
}

func (w *world) kill(what string, a *agent) action {
	name := a.name
	return action{phase: kills, run: func() func() {
		victims := w.live(a)
		if what == "the host" {
			victims = w.hosts(a)
		}
		if len(victims) == 0 || victims[0].Signal(syscall.SIGKILL) != nil {
			return nil
		}
		w.did("SIGKILL "+what, name)
		at := time.Now()
		return func() { w.excuse(a, at) }
	}}
}

func (w *world) killServer() action {
	return action{phase: kills, run: func() func() {
		pid, _ := strconv.Atoi(strings.TrimSpace(w.Run("tmux", "-S", w.Socket, "display-message", "-p", "#{pid}").Out))
		server, running := proc.Lookup(pid)
		if !running || server.Signal(syscall.SIGKILL) != nil {
			return nil
		}
		w.did("SIGKILL the tmux server", "")
		at := time.Now()
		return func() {
			w.neighbour = nil
			for _, a := range w.agents {
				w.excuse(a, at)
			}
		}
	}}
}

// excuse writes off what a kill has cost an agent.
func (w *world) excuse(a *agent, at time.Time) {
	w.ledger.excuse(a, at)
	// What is started after a crash must not have the grant, which has been turned off. A /restart under way may yet pass it on.
	if a.granted && at.Sub(a.restartedAt) > 5*time.Second {
		a.granted, a.grantedUntil = false, at
	}
	for len(a.work) > 0 {
		w.takeWork(a).abandon()
	}
}

func (w *world) breakDisk(what string, do func() bool) action {
	return action{run: func() func() {
		if do() {
			w.did(what, "")
		}
		return nil
	}}
}
