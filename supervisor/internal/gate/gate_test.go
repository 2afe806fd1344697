package gate_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/sim"
)

func stop() gate.Passage {
	return gate.Passage{Verb: "Stop", Act: policy.Stop, Op: host.Stop, MayAsk: true}
}

func TestOnlyForceEndsWork(t *testing.T) {
	sim.Each(t, map[string]func(*sim.Pane){
		"a turn is under way":         func(p *sim.Pane) { p.Activity.Turn = true },
		"a subagent is working":       func(p *sim.Pane) { p.Activity.Subagents = []string{"1"} },
		"a background shell":          func(p *sim.Pane) { p.Activity.Shell = true },
		"waiting at a dialog":         func(p *sim.Pane) { p.Screen = program.Screen{Dialog: api.DialogApproval} },
		"a draft is in the input box": func(p *sim.Pane) { p.Screen.Draft = true },
		"a draft is stashed":          func(p *sim.Pane) { p.Screen.Stashed = true },
		"input box is not on screen":  func(p *sim.Pane) { p.Screen = program.Screen{} },
		"which is not recognised":     func(p *sim.Pane) { p.IsUnrecognised = true },
	}, func(w *sim.World, begin func(*sim.Pane)) {
		w.Up("a")
		time.Sleep(time.Hour)
		w.Change("a", begin)
		p := stop()
		_, words, _ := strings.Cut(w.Name(), "/")
		w.Fails(w.Command().Gate.Pass(w.Context(), "a", p), api.ExitBusy, strings.ReplaceAll(words, "_", " "))
		w.Expect("")
		p.Force = true
		w.Must(w.Command().Gate.Pass(w.Context(), "a", p))
		w.Expect("end a")
	})
}

func TestAcceptingOneTurnIsNotAcceptingTheNext(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Work("a", poll.Forever)
		questions := 0
		w.Confirm = func(string) bool {
			// A question holds no lock, or this would never return.
			w.Must(w.Command().WithAgent(w.Context(), "a", func(*fleet.Agent) error { return nil }))
			time.Sleep(time.Minute)
			w.Work("a", poll.Forever)
			questions++
			return questions == 1
		}
		w.Fails(w.Command().Gate.Pass(w.Context(), "a", stop()), api.ExitBusy, "a turn")
		w.Expect("")
		if questions != 2 {
			w.Errorf("%d questions", questions)
		}
	})
}

func TestWorkThatBeginsDuringTheWriteSurvives(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		c, p, undone := w.Command(), stop(), false
		p.Undo = func() { undone = true }
		p.Prepare = func(_ context.Context, a *fleet.Agent) error {
			w.Work("a", poll.Forever)
			r := a.Record
			r.Running = false
			return c.SaveRecord(a, r)
		}
		w.Fails(c.Gate.Pass(w.Context(), "a", p), api.ExitBusy, "a turn")
		w.Expect("")
		if !undone || !w.Agent("a").Wanted() {
			w.Error("what was written was not taken back")
		}
	})
}

func TestADeadlineAlwaysBinds(t *testing.T) {
	const timeout = 10 * time.Minute
	type row struct {
		turn, lock, takes time.Duration
		force             bool
		happens           string
	}
	sim.Each(t, map[string]row{
		"the turn ends":          {turn: time.Minute, takes: time.Minute, happens: "end a"},
		"force waits too":        {turn: time.Minute, force: true, takes: time.Minute, happens: "end a"},
		"it goes on":             {turn: poll.Forever, takes: timeout},
		"force at the timeout":   {turn: poll.Forever, force: true, takes: timeout, happens: "end a"},
		"the lock is let go":     {lock: time.Minute, takes: time.Minute, happens: "end a"},
		"the lock is never free": {lock: 2 * timeout, takes: timeout},
	}, func(w *sim.World, r row) {
		w.Up("a")
		w.Work("a", r.turn)
		unlock, err := w.Command().Locks.Agent(w.Context(), "a")
		w.Must(err)
		w.After(r.lock, unlock)
		p := stop()
		p.Force, p.MayAsk = r.force, false
		patience := gate.Patience{Began: time.Now(), Timeout: timeout, Waiting: func(*fleet.Agent, api.Blockers) error { return nil }}
		defer w.Takes(r.takes)()
		if err := w.Command().Gate.PassWhenFree(w.Context(), "a", p, patience); (err == nil) != (r.happens != "") {
			w.Errorf("got %v", err)
		}
		w.Expect(r.happens)
	})
}

func TestAStartTakesNoPaneThatIsInUse(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		g := w.Command().Gate
		mayTake := func() bool {
			a := w.Agent("a")
			return g.MayTake(a, a.HostPane, proc.NewTable(nil))
		}
		working := mayTake()
		w.Change("a", func(p *sim.Pane) { p.IsUnrecognised = true })
		unrecognised := mayTake()
		w.Must(g.Pass(w.Context(), "a", gate.Passage{Op: host.Hold, Force: true}))
		if working || unrecognised || !mayTake() {
			w.Errorf("working: %t; unrecognised: %t; held: %t", working, unrecognised, mayTake())
		}
	})
}
