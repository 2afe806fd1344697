package main

import (
	"strings"

	"ca/e2e/internal/testbed"
)

func (r *bench) reading() {
	r.inBed("Reading a 1 GB event log", r.tools.StandIn, func(b *testbed.Bed) {
		b.CA("up", "large", "small")
		for range 12 {
			b.CA("send", "large,small", strings.Repeat("word ", 400), "--wait")
		}
		b.CA("stop", "--all")
		growLog(b, b.Pin("large"))
		times := inTurn(101, commands(b, []string{"ca", "log", "large", "-n", "20"}), commands(b, []string{"ca", "log", "small", "-n", "20"}))
		r.report("ca log -n 20, against a small log", ratio(times[0], times[1]), "x", 1.3, against(times[0], times[1]))
		// grep exits 1 when nothing matches.
		grep := commands(b, []string{"sh", "-c", `grep -icF 'rate limit' "$0" || :`, b.Session(b.Pin("large")) + "/events.jsonl"})
		for _, search := range [][]string{{"ca", "search", "rate limit"}, {"ca", "search", "rate limit", "--tools"}} {
			times = inTurn(5, commands(b, search), grep)
			r.report(strings.Join(search, " ")+", against grep", ratio(times[0], times[1]), "x", 1, against(times[0], times[1]))
		}
		r.report("peak memory, with every reply matching", peakMB(b, "ca", "search", "word", "--tools", "--json"), " MB", 64, "")
	})
}
