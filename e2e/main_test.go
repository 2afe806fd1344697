// Package e2e drives the ca binary in real tmux. Tests that use each run
// against the stand-in, and against the real Copilot if CA_TEST_COPILOTS names it.
package e2e

import (
	"flag"
	"os"
	"testing"

	"ca/e2e/internal/testbed"
)

type bed = testbed.Bed

var tools testbed.Tools

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "6")
	flag.Parse()
	os.Exit(testbed.WithTools(func(built testbed.Tools) int {
		tools = built
		return m.Run()
	}))
}

// realSlots limits the real Copilots, each of which takes a core to start.
var realSlots = make(chan struct{}, 3)

func on(t *testing.T, copilots []testbed.Program, test func(*testing.T, *bed)) {
	t.Parallel()
	if len(copilots) == 0 {
		t.Skip("needs the real Copilot; run scripts/test")
	}
	for _, copilot := range copilots {
		t.Run(copilot.Name, func(t *testing.T) {
			if t.Parallel(); copilot.Real {
				realSlots <- struct{}{}
				t.Cleanup(func() { <-realSlots })
			}
			test(t, testbed.New(t, tools, copilot))
		})
	}
}

// usual returns the real Copilots for a test that turns on nothing in which their versions are
// known to differ.
func usual() []testbed.Program {
	if tools.Thorough {
		return tools.Real
	}
	return tools.Real[:min(len(tools.Real), 1)]
}

// each runs a test against the stand-in and the usual real Copilots.
func each(t *testing.T, test func(*testing.T, *bed)) {
	on(t, append([]testbed.Program{tools.StandIn}, usual()...), test)
}

// eachVersion is each for a test that turns on Copilot's processes, files or screens.
func eachVersion(t *testing.T, test func(*testing.T, *bed)) {
	on(t, append([]testbed.Program{tools.StandIn}, tools.Real...), test)
}

// light is for a test that turns only on ca or tmux, or whose promise another holds on the real
// Copilot. It takes that only in a thorough run.
func light(t *testing.T, test func(*testing.T, *bed)) {
	if tools.Thorough {
		each(t, test)
		return
	}
	on(t, []testbed.Program{tools.StandIn}, test)
}

// standIn makes a bed for a test that does not turn on how Copilot behaves.
func standIn(t *testing.T) *bed {
	t.Parallel()
	return testbed.New(t, tools, tools.StandIn)
}
