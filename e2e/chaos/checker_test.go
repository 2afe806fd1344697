package chaos

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/internal/proc"
)

// The checker goes by the process table, the files and what reaches the model. It never asks ca.

// promise names what was broken.
type promise string

const (
	oneProcess       promise = "one process"
	sameConversation promise = "the same conversation"
	sameFolder       promise = "the same folder"
	samePermissions  promise = "the same permissions"
	noWorkLost       promise = "no work lost"
	sentOnce         promise = "sent once"
	onlyIfApproved   promise = "nothing approved unasked"
	bystander        promise = "no bystander touched"
)

func (p promise) broken(format string, args ...any) string {
	return fmt.Sprintf("BROKEN (%s): %s", p, fmt.Sprintf(format, args...))
}

func (w *world) broken(p promise, format string, args ...any) {
	w.T.Errorf("%s", p.broken(format, args...))
}

func (w *world) startChecker() {
	w.startBystanders()
	stop := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { w.watchForSeconds(stop) })
	w.T.Cleanup(func() { close(stop); watching.Wait() })
}

// watchForSeconds looks all the time, since a second program might live for less than a step.
// A table is not read in an instant, so a pair counts once two readings in a row have it.
func (w *world) watchForSeconds(stop <-chan struct{}) {
	const every = 200 * time.Millisecond
	var before [][2]proc.ID
	for last := time.Now(); ; {
		select {
		case <-stop:
			return
		case <-time.After(every):
		}
		all := residents(last)
		last = time.Now()
		var pairs [][2]proc.ID
		for _, a := range w.agents {
			if live := w.liveAmong(a, all); len(live) > 1 {
				pairs = append(pairs, [2]proc.ID{live[0].ID, live[1].ID})
				if slices.Contains(before, pairs[len(pairs)-1]) {
					w.broken(oneProcess, "pids %d and %d both run in %s", live[0].PID, live[1].PID, a.root)
					return
				}
			}
		}
		before = pairs
	}
}

// check runs after each step, when no command does.
func (w *world) check() {
	w.checkBystanders()
	all := residents(time.Now())
	for _, a := range w.agents {
		live := w.liveAmong(a, all)
		for _, p := range live {
			w.checkProcess(a, p)
		}
		for _, k := range a.work {
			if !slices.ContainsFunc(live, func(p resident) bool { return p.ID == k.process }) {
				w.broken(noWorkLost, "%s lost %s, with pid %d", a.name, k.kind, k.process.PID)
			}
		}
		if i := slices.IndexFunc(a.unapproved, exists); i >= 0 {
			w.broken(onlyIfApproved, "%s has made %s", a.name, a.unapproved[i])
		}
	}
	if w.T.Failed() {
		return
	}
	w.Eventually(w.ledger.check)
	for _, a := range w.agents {
		w.checkPin(a)
	}
}

// showsFolder reports whether the process table has the folder that a program works in. In a
// shell pane, the restarts of one that has wandered inherit its process's.
func (w *world) showsFolder(a *agent, p resident) bool {
	return !w.Program.Real || a.wandered == proc.ID{} || p.ID != a.wandered && len(w.hosts(a)) > 0
}

func (w *world) checkProcess(a *agent, p resident) {
	if w.showsFolder(a, p) && !slices.Contains(a.dirs, p.dir) {
		w.broken(sameFolder, "%s runs in %s, not in %s", a.name, p.dir, strings.Join(a.dirs, " or "))
	}
	lacks := func(flag string) bool {
		isExcused := allowsAll(flag) || flag == "--autopilot" && a.mayHaveDropped
		return !isExcused && !slices.Contains(p.argv, flag)
	}
	isGranted := a.granted || p.Started.Before(a.grantedUntil)
	isRestartsOwn := w.mayDropAllowAll() && slices.Contains(p.argv, "--session-id")
	has := slices.ContainsFunc(p.argv, allowsAll)
	gainedAllowAll := has && !a.allowsAll && !isGranted
	lostAllowAll := !has && a.allowsAll && !isRestartsOwn && !a.mayHaveDropped
	if gainedAllowAll || lostAllowAll || slices.ContainsFunc(a.flags, lacks) {
		w.broken(samePermissions, "%s was given %q, and runs as %q", a.name, a.flags, p.argv)
	}
}

var wholePin = regexp.MustCompile(`^[0-9a-f-]{36}\n$`)

// checkPin holds that a pin is whole, and that under a host it names the session of the latest prompt.
func (w *world) checkPin(a *agent) {
	w.Eventually(func() error {
		pin := w.Read(w.Home + "/" + w.pins + "/" + a.name + ".sid")
		if !wholePin.MatchString(pin) {
			w.T.Fatalf("%s", sameConversation.broken("%s's pin is torn: %q", a.name, pin))
		}
		latest := w.ledger.latest(a)
		if latest == "" {
			return nil
		}
		paths, _ := filepath.Glob(w.Home + "/" + fmt.Sprintf(w.transcript, strings.TrimSpace(pin)))
		if slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(w.Read(path), latest) }) || len(w.hosts(a)) == 0 || a.has(pause) {
			return nil
		}
		return fmt.Errorf("%s", sameConversation.broken("%s's pin %s lacks %s", a.name, strings.TrimSpace(pin), latest))
	})
}
