package main

import (
	"strings"
	"time"

	"ca/e2e/internal/testbed"
)

func (r *bench) sends() {
	for _, copilot := range r.tools.Real {
		r.inBed("A prompt and its reply, on Copilot "+copilot.Name, copilot, r.send)
	}
}

func (r *bench) send(b *testbed.Bed) {
	b.CA("up", "alpha")
	b.Ask("alpha", "hello")
	log := b.Session(b.Pin("alpha")) + "/events.jsonl"
	// The least that a script could do. It checks nothing, and does not wait for the screen.
	bare := timed(func() {
		before := len(b.Read(log))
		b.Tmux("set-buffer", "hello ", ";", "paste-buffer", "-p", "-d", "-t", "=alpha:", ";", "send-keys", "-t", "=alpha:", "Enter")
		for began := time.Now(); !strings.Contains(b.Read(log)[before:], `"assistant.turn_end"`); time.Sleep(10 * time.Millisecond) {
			if time.Since(began) > testbed.Patience {
				b.T.Fatalf("a bare paste got no reply")
			}
		}
	})
	fromRest := func(measure func() time.Duration) func() time.Duration {
		return func() time.Duration {
			time.Sleep(700 * time.Millisecond)
			return measure()
		}
	}
	times := inTurn(21, fromRest(commands(b, []string{"ca", "send", "alpha", "hello", "--wait"})), fromRest(bare))
	r.report("ca send --wait, against a bare paste and poll", ratio(times[0], times[1]), "x", 1.3, against(times[0], times[1]))
}
