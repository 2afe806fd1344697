// Package chaos does random things to a fleet, several at a time, while a
// checker that shares none of ca's reasoning holds it to its promises. A seed
// fixes what is done, though not how the system interleaves it.
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"ca/e2e/internal/testbed"
)

var (
	steps   = flag.Int("steps", 30, "steps in each run")
	seed    = flag.Uint64("seed", 1, "the first run's seed")
	runs    = flag.Uint64("runs", 1, "runs side by side, on consecutive seeds")
	useReal = flag.Bool("real", false, "use the real Copilots in turn, not the stand-in")

	tools testbed.Tools
)

func TestMain(m *testing.M) {
	os.Exit(testbed.WithTools(func(built testbed.Tools) int {
		tools = built
		return m.Run()
	}))
}

var agents = []string{"a", "b", "c"}

// world is one run.
type world struct {
	*testbed.Bed
	random *rand.Rand
	disk   *disk
	*checker

	mu sync.Mutex
	// history is what was done, and tally counts it by exit code.
	history []string
	tally   map[string]int
}

func TestChaos(t *testing.T) {
	for n := range *runs {
		copilot := tools.StandIn
		if *useReal && len(tools.Real) == 0 {
			t.Fatal("there is no real Copilot; run scripts/chaos")
		} else if *useReal {
			copilot = tools.Real[int(n)%len(tools.Real)]
		}
		t.Run(fmt.Sprintf("%s-seed-%d", copilot.Name, *seed+n), func(t *testing.T) {
			t.Parallel()
			b := testbed.New(t, tools, copilot)
			w := &world{Bed: b, random: rand.New(rand.NewPCG(*seed+n, 0)), disk: newDisk(b), tally: map[string]int{}}
			t.Cleanup(w.report)
			w.CA(append([]string{"up"}, agents...)...)
			w.checker = newChecker(b)
			for step := 0; step < *steps && !t.Failed(); step++ {
				w.note(fmt.Sprint("step ", step))
				w.step()
				w.check()
			}
			w.recover()
		})
	}
}

func (w *world) step() {
	if w.random.IntN(20) == 0 {
		w.launchFromShell(w.agent())
		return
	}
	var wg sync.WaitGroup
	for range 1 + w.random.IntN(3) {
		wg.Go(w.choose())
	}
	wg.Wait()
}

// recover shows that ca's own commands get the fleet out of wherever it ended.
func (w *world) recover() {
	w.disk.heal()
	w.Run("ca", "doctor", "--fix", "--force")
	w.CA("resume")
	for _, agent := range agents {
		if reply := w.Ask(agent, "the end"); reply != "echo: the end\n" {
			w.T.Errorf("%s replied %q", agent, reply)
		}
	}
	w.check()
	w.CA("doctor", "--fix")
}

func (w *world) note(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, line)
}

func (w *world) report() {
	if w.T.Failed() {
		journal := w.Read(w.State("journal.jsonl"))
		w.T.Logf("the end of the journal:\n%s", journal[max(len(journal)-12000, 0):])
		w.T.Logf("the last steps:\n%s", strings.Join(w.history[max(len(w.history)-150, 0):], "\n"))
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(w.tally)) {
		lines = append(lines, fmt.Sprintf("%5d %s", w.tally[key], key))
	}
	w.T.Logf("%s\n%s", w.disk.method(), strings.Join(lines, "\n"))
}
