// Command bench measures ca against its speed and memory targets. Each ratio is
// of runs taken in turn, so that both see the same machine. Arguments choose
// among the parts, which scripts/bench lists.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"ca/e2e/internal/testbed"
)

// bench is a run.
type bench struct {
	tools testbed.Tools
	// missed counts targets, and failed the measurements that could not be taken.
	missed, failed int
}

func main() {
	if len(os.Args) > 2 && os.Args[1] == peakMode {
		printPeak(os.Args[2:])
		return
	}
	os.Exit(testbed.WithTools(func(tools testbed.Tools) int {
		r := &bench{tools: tools}
		fmt.Printf("%s/%s, %d cores\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
		for _, part := range []struct {
			name string
			run  func()
		}{
			{"fleet", r.fleets}, {"shells", r.shellPanes}, {"resolve", r.resolve}, {"reading", r.reading}, {"drain", r.drains},
			{"real", r.realCopilots}, {"send", r.sends}, {"sleep", r.sleepers}, {"thousand", r.thousandSleepers}, {"machines", r.machines},
		} {
			if len(os.Args) == 1 || slices.Contains(os.Args[1:], part.name) {
				part.run()
			}
		}
		fmt.Printf("\n%d targets missed\n", r.missed)
		if r.failed > 0 {
			fmt.Printf("%d measurements failed\n", r.failed)
			return 2
		}
		return min(r.missed, 1)
	}))
}

// inBed gives measure a bed of its own, and removes it afterwards.
func (r *bench) inBed(title string, copilot testbed.Program, measure func(*testbed.Bed)) {
	fmt.Printf("\n%s\n", title)
	if complaints := testbed.Record(func(t testbed.T) { measure(testbed.New(t, r.tools, copilot)) }); len(complaints) > 0 {
		fmt.Fprintln(os.Stderr, strings.Join(complaints, "\n"))
		r.failed++
	}
}

// report prints a figure beside its target, which is 0 if it has none.
func (r *bench) report(what string, value float64, unit string, target float64, detail string) {
	verdict := ""
	if target > 0 {
		if verdict = fmt.Sprintf("met: %g", target); value > target {
			verdict = fmt.Sprintf("MISSED: %g", target)
			r.missed++
		}
	}
	fmt.Printf("  %-44s %7.3g%-3s %-12s %s\n", what, value, unit, verdict, detail)
}
