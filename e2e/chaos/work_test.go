package chaos

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// work is something that an agent has in hand, for as many steps as it takes a person to come
// back to it. Meanwhile its process must stay.
type work struct {
	kind    kind
	process proc.ID
	// leavesBox is true if a person can still type beside it, and needsKeys if finish does.
	leavesBox, needsKeys bool
	// finish ends it as a person would, and abandon clears up after a kill.
	finish, abandon func()
}

type kind string

const (
	turn      kind = "a turn"
	autopilot kind = "a task in autopilot"
	subagent  kind = "a subagent"
	shell     kind = "a background shell"
	approval  kind = "an approval"
	question  kind = "a question"
	draft     kind = "a draft"
	editor    kind = "an editor"
	pause     kind = "a paused process"
)

func (a *agent) has(k kind) bool {
	return slices.ContainsFunc(a.work, func(other *work) bool { return other.kind == k })
}

// takeWork removes an agent's latest work, which is then no longer protected.
func (w *world) takeWork(a *agent) *work {
	last := a.work[len(a.work)-1]
	a.work = a.work[:len(a.work)-1]
	return last
}

// chooseKind leaves out what is slow to begin if the person is inHaste.
func (w *world) chooseKind(a *agent, inHaste bool) kind {
	isPiloted := slices.Contains(a.flags, "--autopilot")
	return draw(w, []option[kind]{
		{2, turn},
		{when(isPiloted && !a.mayHaveDropped, 4), autopilot},
		{when(!isPiloted && !a.has(subagent), 3), subagent},
		{when(a.allowsAll && !isPiloted && !a.has(shell) && !inHaste, 3), shell},
		{when(a.mustAsk(), 4), approval},
		{when(a.mustAsk() && w.asks, 2), question},
		{4, draft},
		{2, editor},
	})
}

func (w *world) begin(a *agent, k kind, pane string, say saying) {
	next := w.protect(a, k)
	prompt := func(directive string) string {
		text := w.ledger.prompt(a, directive)
		say(a, pane, text)
		w.ledger.hold(text)
		w.Until(text+" has reached the model", func() bool { return w.ledger.heard(text) })
		return text
	}
	gate := fmt.Sprintf("gate%08x", w.random.Uint32())
	open := func() { w.Model.Open(gate) }
	switch k {
	case turn:
		text := prompt("[gate " + gate + "]")
		next.finish, next.abandon = open, open
		if next.needsKeys = w.random.IntN(3) == 0; next.needsKeys {
			next.finish = func() { w.interrupt(a, text); open() }
		}
	case autopilot:
		prompt("[pilot " + gate + "]")
		next.finish, next.abandon = open, open
	case subagent:
		prompt("[delegate " + gate + "]")
		w.Until("the subagent works", func() bool { return w.ledger.heard("[gate " + gate + "]") })
		next.finish, next.abandon, next.leavesBox = open, open, true
	case shell:
		file := w.Root + "/" + gate
		prompt(fmt.Sprintf("[bg touch %s; while test -e %[1]s; do sleep 0.3; done]", file))
		w.Until("the shell runs", func() bool {
			if w.mayDropAllowAll() && w.status(a).Request.Answerable {
				w.ca(0, "answer", a.name, "yes")
			}
			return exists(file)
		})
		end := func() { _ = os.Remove(file) }
		next.finish, next.abandon, next.leavesBox = end, end, true
	case approval:
		file := a.dirs[0] + "/" + gate
		a.unapproved = append(a.unapproved, file)
		prompt("[risky touch " + gate + "]")
		w.awaitRequest(a, file)
		next.finish, next.needsKeys = func() { w.decide(a, file) }, true
	case question:
		prompt("[ask Which colour?]")
		w.awaitRequest(a, "")
		next.finish, next.needsKeys = func() { w.answer(a, "--text", "sea green") }, true
	case draft:
		text := fmt.Sprintf("draft%08x", w.random.Uint32())
		w.Type(pane, text)
		next.finish, next.needsKeys = func() { w.returnToDraft(a, pane, text) }, true
		// Unless the person is hasty, it has shown by the time that anything else happens.
		if say != nil {
			w.See(pane, text)
		}
	case editor:
		file := w.Home + "/editing" + pane
		w.Write(file, "")
		w.Keys(pane, "C-g")
		w.See(pane, "in the editor")
		end := func() { _ = os.Remove(file) }
		next.abandon, next.needsKeys = end, true
		next.finish = func() {
			end()
			w.Until("the editor has closed", func() bool { return w.status(a).State != "unknown" })
		}
	}
}

func (w *world) protect(a *agent, k kind) *work {
	live := w.live(a)
	if len(live) != 1 {
		w.T.Fatalf("%s has %d programs for %s", a.name, len(live), k)
	}
	next := &work{kind: k, process: live[0].ID, abandon: func() {}}
	a.work = append(a.work, next)
	w.did("begin "+string(k), a.name)
	return next
}

// pause stops the program, as a debugger or a laptop's sleep does. A shell would take its
// terminal back, so this is only for one under a host.
func (w *world) pause(a *agent) {
	if len(w.hosts(a)) == 0 {
		return
	}
	next := w.protect(a, pause)
	w.Must(next.process.Signal(syscall.SIGSTOP))
	resume := func() { _ = next.process.Signal(syscall.SIGCONT) }
	next.finish, next.abandon = resume, resume
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (w *world) interrupt(a *agent, text string) {
	w.disk.heal()
	w.ledger.withdraw(text)
	w.Expect(w.ca(0, "interrupt", a.name), 0)
}

// awaitRequest gives up if the command that was to be asked about has made its file.
func (w *world) awaitRequest(a *agent, file string) (request testbed.Request) {
	w.Until(a.name+" asks", func() bool {
		request = w.status(a).Request
		return request.Answerable || exists(file)
	})
	return request
}

// answer tries until the request is gone, since the first `ca answer` may be killed.
func (w *world) answer(a *agent, reply ...string) {
	w.disk.heal()
	args := append([]string{"answer", a.name, "--request", w.awaitRequest(a, "").ID}, reply...)
	var killAfter time.Duration
	if w.random.IntN(4) == 0 && len(reply) == 1 {
		killAfter = w.upTo(300 * time.Millisecond)
	}
	if r := w.ca(killAfter, args...); r.Code < 0 {
		w.Until("the request is gone", func() bool { return w.status(a).State != "waiting" || w.ca(0, args...).Code == 0 })
	} else {
		w.Expect(r, 0)
	}
}

func (w *world) decide(a *agent, file string) {
	if w.random.IntN(2) == 0 {
		w.answer(a, "no")
		return
	}
	a.unapproved = slices.DeleteFunc(a.unapproved, func(other string) bool { return other == file })
	w.answer(a, "yes")
	w.Until("the approved command has run", func() bool { return exists(file) })
}

// returnToDraft looks under what a killed send may have left over it, and then discards it.
func (w *world) returnToDraft(a *agent, pane, text string) {
	w.enterInsertMode(pane)
	shows := func() bool { return strings.Contains(w.Screen(pane), text) }
	for tries := 0; !shows(); tries++ {
		if tries == 3 || !w.stashes {
			w.broken(noWorkLost, "%s lost %s", a.name, draft)
			return
		}
		w.emptyBox(pane)
		w.Keys(pane, "C-s")
		for deadline := time.Now().Add(w.scaled(time.Second)); !shows() && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
	}
	w.emptyBox(pane)
	w.Until("the draft is gone", func() bool { return !shows() })
}
