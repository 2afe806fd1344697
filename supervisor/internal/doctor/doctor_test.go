package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"ca/internal/api"
	"ca/supervisor/internal/sim"
	"ca/supervisor/internal/timing"
)

func examineIn(w *sim.World, e api.Examination) []api.Finding {
	c := w.Command()
	report, err := New(c.Core, c.Gate, c.Launcher).Examine(w.Context(), e)
	w.Must(err)
	return report.Findings
}

func TestEveryHoldIsFoundOnce(t *testing.T) {
	sim.Each(t, sim.Holds, func(w *sim.World, hold sim.Hold) {
		w.Up("a", "c")
		w.Stop("a")
		hold.Put(w)
		found := examineIn(w, api.Examination{Agents: []string{"a", "c"}})
		isMeant := slices.Contains([]api.HoldKind{api.HoldDrain, api.HoldFence, api.HoldSetup}, hold.Kind)
		if len(found) != 1 || !strings.Contains(found[0].Action, hold.Command) || found[0].Remains() == isMeant {
			w.Errorf("got %+v", found)
		}
	})
}

func TestAFixWaitsForTheLockOnlySoLong(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Must(os.Remove(w.Agent("a").Home.Pins.PinPath("a")))
		unlock, err := w.Command().Locks.Agent(w.Context(), "a")
		w.Must(err)
		checkTime := w.Takes(timing.LongLock)
		deferred := examineIn(w, api.Examination{Fix: true})
		checkTime()
		unlock()
		fixed := examineIn(w, api.Examination{Fix: true})
		if len(deferred) != 1 || deferred[0].Outcome != api.Deferred || len(fixed) != 1 || fixed[0].Outcome != api.Fixed {
			w.Errorf("got %+v, and then %+v", deferred, fixed)
		}
	})
}
