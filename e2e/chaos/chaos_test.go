// Package chaos does random things to a fleet, several at a time, while a
// checker that shares none of ca's reasoning holds it to its promises. A seed
// fixes what is drawn, until a race ends another way.
package chaos

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"ca/e2e/internal/testbed"
)

var (
	steps      = flag.Int("steps", 30, "steps in each run")
	seed       = flag.Uint64("seed", 1, "the first run's seed")
	runs       = flag.Uint64("runs", 1, "runs side by side, on consecutive seeds")
	useReal    = flag.Bool("real", false, "use the real Copilot, Claude Code and Codex in turn, not the stand-in")
	load       = flag.Bool("load", false, "keep every core busy meanwhile")
	withFaults = flag.Bool("faults", false, "put old faults back into ca, and see the checker catch each")

	tools testbed.Tools
)

func TestMain(m *testing.M) {
	os.Exit(testbed.WithTools(func(built testbed.Tools) int {
		tools = built
		return m.Run()
	}))
}

func TestChaos(t *testing.T) {
	if *withFaults {
		t.Skip("-faults runs the faulty builds alone")
	}
	programs := []testbed.Program{tools.StandIn}
	if *useReal {
		if programs = slices.Concat(tools.Newest(), tools.Others); len(programs) == 0 {
			t.Fatal("there is no real program; run scripts/chaos")
		}
	}
	if *load {
		loadCores(t)
	}
	for n := *seed; n < *seed+*runs; n++ {
		program := programs[int(n-1)%len(programs)]
		t.Run(fmt.Sprintf("%s-%s-seed-%d", program.Kind, program.Name, n), func(t *testing.T) {
			t.Parallel()
			newWorld(testbed.New(t, tools, program), n).run(*steps)
		})
	}
}

func loadCores(t *testing.T) {
	for range runtime.NumCPU() {
		// It ends with this process, even if that is killed.
		spinner := exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done")
		if err := spinner.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = spinner.Wait() })
	}
}
