package talk

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/poll"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/sim"
)

// send gives up after an hour. Typing takes tmux, so these tests keep the agent busy.
func send(w *sim.World) error {
	ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
	defer cancel()
	c := w.Command()
	_, err := New(c.Core, c.Launcher).Send(ctx, "a", api.Message{Text: "hello"})
	return err
}

// noTmux is in the error of a send that has got as far as typing.
const noTmux = "tmux is not on PATH"

func TestAWaitingSendUndoesNothing(t *testing.T) {
	ways := maps.Clone(sim.Departures)
	ways["left with /exit"] = sim.Departure{Words: "stopped meanwhile", Do: func(w *sim.World) { w.Die("a", state.Exited) }}
	ways["drained"] = sim.Departure{Words: "ca resume a", Do: func(w *sim.World) { sim.Holds["drain"].Put(w); w.Stop("a") }}
	sim.Each(t, ways, func(w *sim.World, way sim.Departure) {
		w.Up("a")
		w.Work("a", poll.Forever)
		// The second waits behind the first, and never sees the agent run.
		var sends sync.WaitGroup
		for range 2 {
			sends.Go(func() {
				if err := send(w); !strings.Contains(fmt.Sprint(err), way.Words) {
					w.Errorf("got %v, want %q", err, way.Words)
				}
			})
		}
		w.After(time.Minute, func() { way.Do(w) })
		sends.Wait()
		w.Expect("")
	})
}

func TestAQueuedSendLeavesAnAgentThatWasStartedAndStoppedSince(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Stop("a")
		unlock, err := w.Command().Locks.Send(w.Context(), "a")
		w.Must(err)
		w.After(time.Minute, func() { w.Up("a"); w.Stop("a"); unlock() })
		w.Fails(send(w), api.ExitFailed, "stopped meanwhile")
		w.Expect("")
	})
}

func TestASendBringsUp(t *testing.T) {
	type row struct {
		before  func(*sim.World)
		happens string
	}
	sim.Each(t, map[string]row{
		"one that was stopped before": {func(w *sim.World) { w.Stop("a") }, "start a"},
		"one that crashes meanwhile": {func(w *sim.World) {
			w.Work("a", poll.Forever)
			w.After(time.Minute, func() { w.Die("a", state.Crashed) })
		}, "start a"},
		"one on a retyped session": {func(w *sim.World) { w.Retype("a") }, "end a, start a"},
	}, func(w *sim.World, r row) {
		w.Up("a")
		pin := w.Agent("a").Pin
		r.before(w)
		w.Fails(send(w), api.ExitFailed, noTmux)
		w.Expect(r.happens)
		if shown := w.Agent("a").Session(); shown != pin {
			w.Errorf("it shows %s, and its pin was %s", shown, pin)
		}
	})
}

func TestASendSparesADraftOnARetypedSession(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Retype("a")
		w.Change("a", func(p *sim.Pane) { p.Screen.Stashed = true })
		defer w.Takes(time.Hour)()
		w.Fails(send(w), api.ExitTimeout, "not its pin, and a draft is stashed")
		w.Expect("")
	})
}

func TestATimeoutSaysWhatWouldHelp(t *testing.T) {
	type row struct {
		state func(*sim.World)
		words string
	}
	sim.Each(t, map[string]row{
		"working": {func(w *sim.World) { w.Work("a", poll.Forever) }, "a longer --timeout"},
		"stopped": {func(w *sim.World) { w.Stop("a") }, "`ca up a`"},
		"drained": {func(w *sim.World) { w.Stop("a"); sim.Holds["drain"].Put(w) }, "`ca resume a`"},
		"waiting": {func(w *sim.World) {
			w.Change("a", func(p *sim.Pane) { p.Screen = program.Screen{Dialog: api.DialogApproval} })
		}, "`ca answer a`"},
	}, func(w *sim.World, r row) {
		w.Up("a")
		r.state(w)
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		defer w.Takes(time.Minute)()
		c := w.Command()
		_, err := New(c.Core, c.Launcher).Wait(ctx, []string{"a"}, api.Awaiting{Targets: "idle"})
		w.Fails(err, api.ExitTimeout, r.words)
	})
}

func TestAWaitEndsWhenItsAgentIsGone(t *testing.T) {
	ways := maps.Clone(sim.Departures)
	delete(ways, "stopped")
	sim.Each(t, ways, func(w *sim.World, way sim.Departure) {
		w.Up("a")
		w.Work("a", poll.Forever)
		w.After(time.Minute, func() { way.Do(w) })
		defer w.Takes(time.Minute)()
		c := w.Command()
		_, err := New(c.Core, c.Launcher).Wait(w.Context(), []string{"a"}, api.Awaiting{Targets: "idle"})
		w.Fails(err, max(api.CodeOf(err), api.ExitFailed), way.Words)
	})
}

func TestASendThatMayStartNothingLeavesAStoppedAgentsPane(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Stop("a")
		w.Retype("a")
		c := w.Command()
		_, err := New(c.Core, c.Launcher).Send(w.Context(), "a", api.Message{Text: "hello", NoStart: true})
		w.Fails(err, api.ExitFailed, "nothing was sent")
		w.Expect("")
	})
}

func TestASendDoesNotGoToAnAgentThatHasTakenTheName(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Work("a", poll.Forever)
		w.After(time.Minute, func() { sim.Departures["renamed"].Do(w); w.Up("a") })
		w.Fails(send(w), api.ExitFailed, "nothing was sent")
	})
}
