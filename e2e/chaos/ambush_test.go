package chaos

import (
	"time"

	"ca/e2e/internal/testbed"
)

// An ambush is a person who acts between a command's look and its act. The command is held
// just after it has captured the screen. Its very last look is not ambushed, since nothing
// can follow that.

func (w *world) ambush(a *agent) {
	pane, k := w.ready(a), w.chooseKind(a, true)
	type target struct {
		looks int
		args  []string
	}
	t := pick(w, []target{
		{1, []string{"stop", a.name}},
		{2, []string{"restart", a.name}},
		{2, []string{"sleep", a.name}},
		{2, []string{"drain", a.name, "--timeout", "0"}},
		{1, nil},
		{1, nil},
	})
	say, prompt, hold := w.typeByHand, "", w.afterLook(1+w.random.IntN(t.looks))
	if t.args == nil {
		if w.random.IntN(2) == 0 {
			k = draft
		}
		hold = pick(w, []holder{hold, w.HoldBeforeTyping, w.HoldBeforeTyping})
		prompt = w.ledger.prompt(a, "")
		t.args = []string{"send", a.name, prompt, "--timeout", (w.scaled(time.Second) + time.Second).String()}
	} else if k == draft {
		// Whatever ends a program must give keys the time to show.
		say = nil
	}
	r := w.between(hold, t.args, func() { w.begin(a, k, pane, say) })
	if prompt != "" {
		w.sent(prompt, r)
	}
}

// ambushAnswer refuses a request by hand, and has the agent make another, under a `ca answer yes`.
func (w *world) ambushAnswer(a *agent) {
	pane := w.ready(a)
	w.begin(a, approval, pane, w.sendNow)
	w.between(w.afterLook(1), []string{"answer", a.name, "yes"}, func() {
		w.takeWork(a)
		w.Keys(pane, "Escape")
		w.Await(a.name, "idle")
		w.enterInsertMode(pane)
		w.begin(a, approval, pane, w.typeByHand)
	})
}

type holder func() (held *testbed.Bed, isHeld func() bool, goOn func())

func (w *world) afterLook(nth int) holder {
	return func() (*testbed.Bed, func() bool, func()) { return w.HoldAfterLook(nth) }
}

// between runs a command, and acts while it is held, if it gets that far.
func (w *world) between(hold holder, args []string, act func()) testbed.Result {
	held, isHeld, goOn := hold()
	job := held.Start("", "ca", args...)
	for !isHeld() {
		select {
		case <-job.Done():
			return w.ended(job.Wait(), false)
		case <-time.After(10 * time.Millisecond):
		}
	}
	w.did("ambush ca "+args[0], args[1])
	act()
	goOn()
	return w.ended(job.Wait(), false)
}
