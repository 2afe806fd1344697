package reshape

import (
	"errors"
	"os"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/state"
	"ca/supervisor/internal/sim"
)

func reshapeIn(w *sim.World) *Reshape {
	c := w.Command()
	return New(c.Core, c.Gate, c.Launcher)
}

// cutMigration leaves a migration of a and b that has stored its intent, and changed nothing.
func cutMigration(w *sim.World) (from, to string) {
	from, to = w.Home+"/old", w.Home+"/new"
	for _, name := range []string{"a", "b"} {
		w.Must(errors.Join(os.MkdirAll(from+"/"+name, 0o700), os.MkdirAll(to+"/"+name, 0o700)))
		w.Edit(name, func(r *state.Record) { r.Dir = from + "/" + name })
		w.Up(name)
		w.Die(name, state.Stopped)
	}
	rs, m := reshapeIn(w), &migration{from: from, to: to}
	w.Must(rs.planMigration(w.Context(), m))
	w.Must(rs.State.BeginMigration(state.Migration{Old: from, New: to, Records: m.after}))
	return from, to
}

func TestARerunOfAMigrationKeepsWhatWasDoneMeanwhile(t *testing.T) {
	type row struct {
		meanwhile func(*sim.World)
		stands    func(state.Record) bool
	}
	sim.Each(t, map[string]row{
		"nothing": {func(*sim.World) {}, func(r state.Record) bool { return r.Running }},
		"a stop":  {func(w *sim.World) { w.Stop("a") }, func(r state.Record) bool { return r.Exists() && !r.Running }},
		"a drain": {sim.Holds["drain"].Put, func(r state.Record) bool { return r.Drain != nil }},
		"a forget": {func(w *sim.World) {
			_, err := reshapeIn(w).Forget(w.Context(), "a")
			w.Must(err)
		}, func(r state.Record) bool { return !r.Exists() }},
	}, func(w *sim.World, r row) {
		from, to := cutMigration(w)
		r.meanwhile(w)
		_, err := reshapeIn(w).Migrate(w.Context(), api.Migration{From: from, To: to})
		w.Must(err)
		if a := w.Agent("a"); !r.stands(a.Record) || a.Record.Exists() && a.Workspace != to+"/a" {
			w.Errorf("a's record is %+v", a.Record)
		}
		if b := w.Agent("b"); b.Workspace != to+"/b" || w.Command().CheckFree(b) != nil {
			w.Errorf("b's record is %+v", b.Record)
		}
	})
}

func TestARerunOfAMigrationLeavesAnAgentThatWasStartedByHand(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		from, to := cutMigration(w)
		w.Retype("a")
		_, err := reshapeIn(w).Migrate(w.Context(), api.Migration{From: from, To: to})
		w.Fails(err, api.ExitBusy, "`ca drain a`")
	})
}

func TestARenameKeepsTheSessionAndSparesWork(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		pin := w.Agent("a").Pin
		w.Work("a", time.Minute)
		w.Fails(reshapeIn(w).Rename(w.Context(), "a", api.Renaming{To: "b"}).Err, api.ExitBusy, "a turn")
		w.Must(w.Command().CheckFree(w.Agent("a")))
		time.Sleep(time.Hour)
		if o := reshapeIn(w).Rename(w.Context(), "a", api.Renaming{To: "b"}); o.Session != pin {
			w.Errorf("got %+v", o)
		}
		w.Expect("end a, start b")
		w.Fails(w.Command().CheckStillThere(w.Agent("a")), api.ExitUsage, "renamed to b")
	})
}

func TestWhichHoldsAForgetGivesUp(t *testing.T) {
	sim.Each(t, sim.Holds, func(w *sim.World, hold sim.Hold) {
		w.Up("a")
		w.Stop("a")
		hold.Put(w)
		_, err := reshapeIn(w).Forget(w.Context(), "a")
		if isKept := hold.Kind == api.HoldRename || hold.Kind == api.HoldDeparture; isKept != (err != nil) {
			w.Errorf("got %v", err)
		}
	})
}

func TestAForgetThatWaitsFindsTheAgentRenamed(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		unlock, err := w.Command().Locks.Agent(w.Context(), "a")
		w.Must(err)
		w.After(time.Minute, func() { sim.Departures["renamed"].Do(w); unlock() })
		_, err = reshapeIn(w).Forget(w.Context(), "a")
		w.Fails(err, api.ExitUsage, "renamed to b")
	})
}
