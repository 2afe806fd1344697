package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
			r.reportSleepers(b, b.Find("__host "+agents[9]), 15)
		})
	}
}

// thousandSleepers takes its two times one after the other, and not in turn: a small fleet
// beside the large one would have to read all of its processes too.
func (r *bench) thousandSleepers() {
	r.inBed("1,000 stand-ins that are asleep", r.tools.StandIn, func(b *testbed.Bed) {
		grow := func(from, to int) time.Duration {
			for batch := range slices.Chunk(agentNames(to)[from:], 25) {
				b.CA(append([]string{"up"}, batch...)...)
				b.CA("send", strings.Join(batch, ","), "hello", "--wait")
				b.CA(append([]string{"sleep"}, batch...)...)
			}
			time.Sleep(5 * time.Second)
			return inTurn(101, commands(b, queries[0]))[0]
		}
		hundred := grow(0, 100)
		thousand := grow(100, 1000)
		r.report("ca ls --json, against that of the first 100", ratio(thousand, hundred), "x", 10, against(thousand, hundred))
		r.reportSleepers(b, b.Find("__host"), 12)
	})
}

// reportSleepers also leaves out ca's own code, which every host's resident size counts
// and which is in memory only once. Only Linux tells the two apart.
func (r *bench) reportSleepers(b *testbed.Bed, hosts []testbed.Process, target float64) {
	r.report("resident size of one that is asleep", largestMB(hosts), " MB", target, "")
	var largest float64
	for _, host := range hosts {
		var kB float64
		_, rest, _ := strings.Cut(b.Read(fmt.Sprintf("/proc/%d/status", host.PID)), "RssAnon:")
		if _, err := fmt.Sscan(rest, &kB); err != nil {
			return
		}
		largest = max(largest, kB/1024)
	}
	r.report("of which is not shared", largest, " MB", 0, "")
}

func largestMB(processes []testbed.Process) (largest float64) {
	for _, p := range processes {
		largest = max(largest, float64(proc.Memory([]proc.Process{p.Process})[p.PID])/(1<<20))
	}
	return largest
}
