package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

func (r *bench) realCopilots() {
	for _, copilot := range r.tools.Real {
		r.inBed("Copilot "+copilot.Name, copilot, func(b *testbed.Bed) {
			b.Shell("keep", b.Home)
			r.timeToPrompt(b)
			r.memoryAfterRestarts(b)
			r.hookDelay(b)
		})
	}
}

func (r *bench) timeToPrompt(b *testbed.Bed) {
	b.CA("up", "alpha")
	b.Ask("alpha", "hello")
	toPrompt := func(argv ...string) func() time.Duration {
		return func() time.Duration {
			began := time.Now()
			job := b.Start("", argv[0], argv[1:]...)
			for !strings.Contains(b.Screen("alpha"), "/ commands") && time.Since(began) < testbed.Patience {
				time.Sleep(25 * time.Millisecond)
			}
			took := time.Since(began)
			b.Expect(job.Wait(), 0)
			b.Await("alpha", "idle")
			return took
		}
	}
	after := func(verb string, measure func() time.Duration) func() time.Duration {
		return func() time.Duration {
			b.CA(verb, "alpha")
			return measure()
		}
	}
	up, bare := toPrompt("ca", "up", "alpha"),
		toPrompt("tmux", "new-session", "-d", "-s", "alpha", "-x", "120", "-y", "40", "-c", b.Workspace("alpha"), b.Root+"/bin/copilot", "--session-id="+b.Pin("alpha"))
	times := inTurn(15, after("stop", up), after("sleep", up), after("stop", bare))
	b.CA("stop", "alpha")
	r.report("time to the prompt, against bare tmux", ratio(times[0], times[2]), "x", 1.1, against(times[0], times[2]))
	r.report("waking, against the same", ratio(times[1], times[2]), "x", 1.1, against(times[1], times[2]))
}

// residentMB is that of the agent's host, wrappers and Copilots, once they have
// had time to settle.
func residentMB(b *testbed.Bed) (total float64) {
	time.Sleep(15 * time.Second)
	for _, p := range append(b.Find("--session-id"), b.Find("__host")...) {
		total += float64(proc.Memory([]proc.Process{p.Process})[p.PID]) / (1 << 20)
	}
	return total
}

func (r *bench) memoryAfterRestarts(b *testbed.Bed) {
	measure := func(agent, what string, target float64) {
		fresh := residentMB(b)
		for range 5 {
			old := b.Agents()[agent].PID
			b.CA("send", agent, "--command", "/restart")
			b.Until("it has restarted", func() bool { a := b.Agents()[agent]; return a.PID != old && a.State == "idle" })
		}
		after := residentMB(b)
		r.report("memory after five restarts, "+what, after/fresh, "x", target, fmt.Sprintf("%.0f MB against %.0f MB", after, fresh))
		b.CA("drain")
		b.CA("forget", agent)
	}
	session := b.Pin("alpha")
	b.CA("up", "alpha")
	measure("alpha", "hosted", 1.1)
	// A forgotten name is no longer listed.
	b.Adoptee("beta", "copilot --session-id="+session)
	measure("beta", "unsupervised", 0)
}

func (r *bench) hookDelay(b *testbed.Bed) {
	b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
	called := b.Root + "/called"
	b.Config("hooks.on_waiting = 'touch " + called + "'")
	b.CA("up", "alpha")
	b.Keys("alpha", "Enter")
	b.Await("alpha", "idle")
	var slowest time.Duration
	for i := range 5 {
		_ = os.Remove(called)
		b.CA("send", "alpha", fmt.Sprintf("[slow 1s] [run touch file%d]", i))
		b.Until("the hook has run", func() bool { _, err := os.Stat(called); return err == nil })
		info, err := os.Stat(called)
		b.Must(err)
		// The screen can show a dialog, and so run the hook, before the log has it.
		b.Until("it is logged", func() bool { return len(b.Events(b.Pin("alpha"), "permission.requested")) > i })
		log := b.Read(b.Session(b.Pin("alpha")) + "/events.jsonl")
		line, _, _ := strings.Cut(log[strings.LastIndex(log, `{"type":"permission.requested"`):], "\n")
		slowest = max(slowest, info.ModTime().Sub(testbed.Decode[struct{ Timestamp time.Time }](b, line).Timestamp))
		b.See("alpha", "Do you want to")
		b.Keys("alpha", "Enter")
		b.Await("alpha", "idle")
	}
	r.report("on_waiting after an approval, slowest of 5", slowest.Seconds(), " s", 2, "")
}
