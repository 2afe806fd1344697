package main

import (
	"fmt"
	"syscall"
	"time"

	"ca/e2e/internal/testbed"
)

func (r *bench) machines() {
	r.inBed("10 machines with an agent each, 50 ms away in each direction", r.tools.StandIn, func(b *testbed.Bed) {
		var all []*testbed.Far
		config := ""
		for i := range 10 {
			far := testbed.New(b.T, r.tools, r.tools.StandIn).Serve(fmt.Sprint("m", i))
			far.CA("up", "alpha")
			far.Net.Delay(50 * time.Millisecond)
			all, config = append(all, far), config+far.Table()
		}
		b.Config(config)
		b.CA("machines")
		times := inTurn(15, commands(b, []string{"ca", "ls", "--json"}), commands(b, []string{"ca", "ls", "--json", "--machine", "local,m0"}))
		r.report("ls over 10 against ls over one", ratio(times[0], times[1]), "x", 1.5, against(times[0], times[1]))
		for _, far := range all {
			far.Signal(syscall.SIGSTOP)
		}
		r.report("ls when all 10 are frozen", commands(b, []string{"ca", "ls"})().Seconds(), " s", 3, "")
	})
}
