package launch_test

import (
	"strings"
	"sync"
	"testing"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/sim"
)

func up(w *sim.World, opts api.Launch) api.Outcome {
	outcomes, err := w.Command().Launcher.Up(w.Context(), []string{"a"}, opts, func(api.Outcome) {})
	w.Must(err)
	return outcomes[0]
}

func TestRacingLaunchesStartOnce(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		var launches sync.WaitGroup
		for range 5 {
			launches.Go(func() { w.Must(up(w, api.Launch{}).Err) })
		}
		launches.Wait()
		w.Expect("start a")
	})
}

func TestTwoStartAtATime(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		defer w.Takes(3 * sim.StartTime)()
		w.Up("a", "b", "c", "d", "e", "f")
	})
}

func TestALaunchLeavesWhatItDoesNotRecognise(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Change("a", func(p *sim.Pane) { p.IsUnrecognised = true })
		c := w.Command()
		run, _ := c.State.Run("a")
		run.Phase = state.Starting
		w.Must(c.State.SaveRun("a", run))
		if o := up(w, api.Launch{}); o.Result != core.AlreadyRunning || o.State != string(api.Unknown) {
			w.Errorf("got %+v", o)
		}
		w.Fails(up(w, api.Launch{Fresh: true}).Err, api.ExitBusy, "running already")
		w.Expect("")
	})
}

func TestEveryHoldStopsAStartAndGivesItsCommand(t *testing.T) {
	sim.Each(t, sim.Holds, func(w *sim.World, hold sim.Hold) {
		w.Up("a")
		w.Stop("a")
		hold.Put(w)
		err := up(w, api.Launch{}).Err
		if hold.Kind == api.HoldSetup {
			w.Must(err)
			if left := w.Command().Holds().Of(w.Agent("a")); len(left) > 0 {
				w.Errorf("the start has left %v", left)
			}
			return
		}
		w.Fails(err, api.ExitFailed, hold.Command)
		w.Expect("")
		if got := advice.Of(err); hold.Command != "" && strings.Join(got[0], " ") != hold.Command {
			w.Errorf("the advice is %q", got)
		}
	})
}

func TestAWakeIsHeldToo(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Must(w.Command().Gate.Pass(w.Context(), "a", gate.Passage{Op: host.Sleep}))
		sim.Holds["migration"].Put(w)
		w.Fails(up(w, api.Launch{}).Err, api.ExitFailed, "ca migrate")
		w.Must(w.Command().State.EndMigration())
		if o := up(w, api.Launch{}); o.Result != core.Woken {
			w.Errorf("got %+v", o)
		}
		w.Expect("end a, start a")
	})
}
