package main

import (
	"syscall"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

func (r *bench) drains() {
	r.inBed("15 idle stand-ins that take a second to exit", r.tools.StandIn, func(b *testbed.Bed) { r.drain(b.With("STAND_IN_EXIT_DELAY=1s")) })
	for _, copilot := range r.tools.Real[:min(len(r.tools.Real), 1)] {
		r.inBed("15 idle agents on Copilot "+copilot.Name, copilot, r.drain)
	}
}

func (r *bench) drain(b *testbed.Bed) {
	fromRest := func(measure func() time.Duration) func() time.Duration {
		return func() time.Duration {
			b.CA("resume")
			b.CA(append([]string{"up"}, agentNames(15)...)...)
			time.Sleep(3 * time.Second)
			return measure()
		}
	}
	// No drain can beat the time that the Copilots themselves need to exit.
	bareSignals := func() time.Duration {
		var ids []proc.ID
		for _, p := range b.Copilots() {
			ids = append(ids, p.ID)
		}
		// After a key, a host takes the end for an exit, and starts nothing meanwhile.
		for _, name := range agentNames(15) {
			b.Keys(name, "End")
		}
		defer b.CA("stop", "--all", "--force")
		return timed(func() {
			for _, id := range ids {
				b.Must(id.Signal(syscall.SIGTERM))
			}
			proc.Wait(ids, testbed.Patience)
		})()
	}
	measures := []func() time.Duration{fromRest(commands(b, []string{"ca", "drain"})), fromRest(bareSignals)}
	// A real Copilot spends its exit on the processor, so there a drain of one would only count the cores.
	if !b.Program.Real {
		measures = append(measures, fromRest(commands(b, []string{"ca", "drain", "a000"})))
	}
	times := inTurn(3, measures...)
	r.report("draining 15, against a bare SIGTERM to all", ratio(times[0], times[1]), "x", 1.3, against(times[0], times[1]))
	if !b.Program.Real {
		r.report("against draining one", ratio(times[0], times[2]), "x", 1.5, against(times[0], times[2]))
	}
}
