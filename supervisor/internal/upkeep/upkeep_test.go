package upkeep

import (
	"errors"
	"os"
	"path"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/sim"
	"ca/supervisor/internal/timing"
)

func upkeepIn(w *sim.World) *Upkeep {
	c := w.Command()
	return New(c.Core, c.Gate, c.Launcher, nil)
}

func results(rows []api.Draining) (all string) {
	for _, row := range rows {
		all += row.Name + " " + row.Result + "; "
	}
	return all
}

func TestADrainTakesEachAgentAsItIsFree(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a", "b", "c")
		w.Work("a", poll.Forever)
		w.Work("b", time.Minute)
		defer w.Takes(10 * time.Minute)()
		rows, err := upkeepIn(w).Drain(w.Context(), []string{"a", "b", "c"}, api.Drain{Timeout: 10 * time.Minute})
		if got := results(rows); err != nil || got != "a left; b drained; c drained; " {
			w.Errorf("got %q, %v", got, err)
		}
		w.Expect("end c, end b")
	})
}

func TestADrainEndsWhenItsAgentIsGone(t *testing.T) {
	want := map[string]string{"stopped": "a drained; ", "forgotten": "a failed; ", "renamed": "a failed; ", "moved": ""}
	sim.Each(t, sim.Departures, func(w *sim.World, way sim.Departure) {
		w.Up("a")
		w.Work("a", poll.Forever)
		w.After(time.Minute, func() { way.Do(w) })
		defer w.Takes(time.Minute)()
		rows, err := upkeepIn(w).Drain(w.Context(), []string{"a"}, api.Drain{Timeout: time.Hour})
		if got := results(rows); err != nil || got != want[path.Base(w.Name())] {
			w.Errorf("got %q, %v", got, err)
		}
		if a := w.Agent("a"); a.Record.Running || (a.Record.Drain != nil) != (results(rows) == "a drained; ") {
			w.Errorf("its record is %+v", a.Record)
		}
	})
}

func TestARestartThatHasAskedUndoesNothing(t *testing.T) {
	sim.Each(t, sim.Departures, func(w *sim.World, way sim.Departure) {
		w.Up("a")
		w.Work("a", poll.Forever)
		w.Confirm = func(string) bool { way.Do(w); return true }
		err := upkeepIn(w).Restart(w.Context(), "a", api.Roll{}).Err
		w.Fails(err, max(api.CodeOf(err), api.ExitFailed), way.Words)
		w.Expect("")
	})
}

func TestARollTakesTheFreeFirstAndLeavesTheStopped(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		agents := []string{"busy", "slow", "stopped", "free"}
		w.Up(agents...)
		w.Work("busy", poll.Forever)
		w.Work("stopped", poll.Forever)
		w.Work("slow", 2*time.Minute)
		w.After(time.Minute, func() { w.Stop("stopped") })
		defer w.Takes(10 * time.Minute)()
		outcomes, err := upkeepIn(w).Roll(w.Context(), agents, api.Roll{WhenIdle: true, Timeout: 10 * time.Minute})
		w.Must(err)
		w.Fails(outcomes[0].Err, api.ExitBusy, "a turn")
		w.Expect("end free, start free, end slow, start slow")
		if outcomes[2].Result != core.LeftStopped {
			w.Errorf("got %+v", outcomes[2])
		}
	})
}

func TestAResumeAtLoginWaitsForADrive(t *testing.T) {
	type row struct {
		mountedAfter, takes time.Duration
		happens             string
	}
	sim.Each(t, map[string]row{
		"it comes":       {time.Minute, time.Minute + sim.StartTime, "start b, start a"},
		"it never comes": {time.Hour, timing.Drive.Limit, "start b"},
	}, func(w *sim.World, r row) {
		w.Up("a", "b")
		w.Die("a", state.Running)
		w.Die("b", state.Running)
		dir := w.Agent("a").Workspace
		w.Must(os.Rename(dir, dir+".away"))
		w.After(r.mountedAfter, func() { w.Must(os.Rename(dir+".away", dir)) })
		defer w.Takes(r.takes)()
		upkeepIn(w).Resume(w.Context(), []string{"a", "b"}, api.Resumption{AtLogin: true}, func(api.Outcome) {})
		w.Expect(r.happens)
	})
}

func TestAResumeLiftsOnlyTheDrain(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		_, err := upkeepIn(w).Drain(w.Context(), []string{"a"}, api.Drain{})
		w.Must(err)
		resume := func() error {
			return upkeepIn(w).Resume(w.Context(), []string{"a"}, api.Resumption{}, func(api.Outcome) {})[0].Err
		}
		sim.Holds["migration"].Put(w)
		w.Fails(resume(), api.ExitFailed, "ca migrate")
		w.Must(errors.Join(w.Command().State.EndMigration(), resume()))
		w.Expect("end a, start a")
		if w.Agent("a").Record.Drain != nil {
			w.Error("it is still marked")
		}
	})
}

// A rename or a move refuses an agent that runs with the mark, so the mark must be able to go first.
func TestAResumeClearsTheMarkOfARunningAgentUnderAnotherHold(t *testing.T) {
	others := map[string]sim.Hold{"rename": sim.Holds["rename"], "move": sim.Holds["move"], "migration": sim.Holds["migration"]}
	sim.Each(t, others, func(w *sim.World, other sim.Hold) {
		w.Up("a")
		sim.Holds["drain"].Put(w)
		other.Put(w)
		w.Must(upkeepIn(w).Resume(w.Context(), []string{"a"}, api.Resumption{}, func(api.Outcome) {})[0].Err)
		w.Expect("")
		if holds := w.Command().Holds().Of(w.Agent("a")); len(holds) != 1 || holds[0].Kind != other.Kind {
			w.Errorf("its holds are %+v", holds)
		}
	})
}

func TestWhenAScheduledRestartIsDue(t *testing.T) {
	type row struct {
		turn, shell, takes time.Duration
		happens            string
	}
	const restart = time.Second + sim.StartTime
	sim.Each(t, map[string]row{
		"after long work":    {turn: time.Hour, takes: time.Hour + restart, happens: "end a, start a"},
		"a shell that ends":  {turn: time.Minute, shell: 5 * time.Minute, takes: 5*time.Minute + restart, happens: "end a, start a"},
		"a shell that stays": {turn: time.Minute, shell: time.Hour, takes: time.Minute + heldLimit},
	}, func(w *sim.World, r row) {
		w.Up("a")
		w.Work("a", r.turn)
		w.Change("a", func(p *sim.Pane) { p.Activity.Shell = true })
		w.After(r.shell, func() { w.Change("a", func(p *sim.Pane) { p.Activity.Shell = false }) })
		u, a := upkeepIn(w), w.Agent("a")
		self, _ := proc.Lookup(os.Getpid())
		w.Must(u.State.Schedule("a", state.Scheduled{Live: a.Live.Inner().ID, Session: a.Pin, Helper: self.ID}))
		defer w.Takes(r.takes)()
		u.RunScheduled(w.Context(), "a", "0")
		w.Expect(r.happens)
	})
}

func TestARollGoesOnWithoutAnAgentThatHasGone(t *testing.T) {
	sim.Each(t, sim.Departures, func(w *sim.World, way sim.Departure) {
		w.Up("a", "z")
		w.Work("a", poll.Forever)
		w.Work("z", 2*time.Minute)
		w.After(time.Minute, func() { way.Do(w) })
		outcomes, err := upkeepIn(w).Roll(w.Context(), []string{"a", "z"}, api.Roll{WhenIdle: true, Timeout: time.Hour})
		w.Must(errors.Join(err, outcomes[0].Err))
		w.Expect("end z, start z")
	})
}

func TestARollsTimeoutBindsTheWaitForTheLock(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		unlock, err := w.Command().Locks.Agent(w.Context(), "a")
		w.Must(err)
		defer unlock()
		defer w.Takes(20 * time.Second)()
		outcomes, err := upkeepIn(w).Roll(w.Context(), []string{"a"}, api.Roll{WhenIdle: true, Timeout: 20 * time.Second})
		w.Must(err)
		w.Fails(outcomes[0].Err, api.ExitBusy, "left running")
	})
}

func TestARetypedProgramStaysIfItsReplacementCannotStart(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Retype("a")
		w.Edit("a", func(r *state.Record) { r.Drain = &state.Drain{Session: "11111111-1111-4111-8111-111111111111"} })
		outcomes := upkeepIn(w).Resume(w.Context(), []string{"a"}, api.Resumption{}, func(api.Outcome) {})
		w.Fails(outcomes[0].Err, api.ExitFailed, "was drained on session")
		w.Expect("")
	})
}

func TestARestartThatWaitsDoesNotUndoAnExit(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		unlock, err := w.Command().Locks.Agent(w.Context(), "a")
		w.Must(err)
		w.After(time.Minute, func() { w.Die("a", state.Exited); unlock() })
		w.Fails(upkeepIn(w).Restart(w.Context(), "a", api.Roll{}).Err, api.ExitFailed, "stopped meanwhile")
	})
}
