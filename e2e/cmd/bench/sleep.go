package main

import (
	"fmt"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

func (r *bench) sleepers() {
	for _, copilot := range r.tools.Real {
		r.inBed("Ten agents on Copilot "+copilot.Name, copilot, func(b *testbed.Bed) {
			var agents []string
			for i := range 10 {
				agents = append(agents, fmt.Sprint("agent", i))
				b.CA("up", agents[i])
				b.Ask(agents[i], "hello")
			}
			r.report("memory, all awake", residentMB(b), " MB", 0, "")
			b.CA(append([]string{"sleep"}, agents[2:]...)...)
			r.report("memory, two awake", residentMB(b), " MB", 800, "")
			host := b.Find("__host " + agents[9])[0]
			r.report("memory of one that is asleep", float64(proc.Memory([]proc.Process{host.Process})[host.PID])/(1<<20), " MB", 15, "")
		})
	}
}
