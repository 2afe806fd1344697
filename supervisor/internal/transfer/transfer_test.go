package transfer

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/poll"
	"ca/supervisor/internal/sim"
)

func transferIn(w *sim.World) *Transfer {
	c := w.Command()
	return New(c.Core, c.Gate, c.Launcher.Planner)
}

var toBox = api.Departure{To: "box", Machine: "1", IsKnown: true, Timeout: 10 * time.Minute}

func TestADepartureWaitsAndCanBeGivenUp(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.Work("a", 15*time.Minute)
		checkTime := w.Takes(toBox.Timeout)
		_, err := transferIn(w).Depart(w.Context(), "a", toBox)
		checkTime()
		w.Fails(err, api.ExitBusy, "a turn")
		w.Must(w.Command().CheckFree(w.Agent("a")))

		checkTime = w.Takes(5 * time.Minute)
		passport, err := transferIn(w).Depart(w.Context(), "a", toBox)
		checkTime()
		w.Must(err)
		w.Expect("end a")
		w.Fails(w.Command().CheckFree(w.Agent("a")), api.ExitFailed, "is moving to box")

		w.Must(transferIn(w).Settle(w.Context(), "a", api.Settlement{Ticket: passport.Away.Ticket}))
		if a := w.Agent("a"); !a.Wanted() || w.Command().CheckFree(a) != nil {
			w.Errorf("its record is %+v", a.Record)
		}
	})
}

func TestADepartureFencesNoAgentThatIsGone(t *testing.T) {
	ways := maps.Clone(sim.Departures)
	delete(ways, "stopped")
	sim.Each(t, ways, func(w *sim.World, way sim.Departure) {
		w.Up("a")
		w.Work("a", poll.Forever)
		w.After(time.Minute, func() { way.Do(w) })
		_, err := transferIn(w).Depart(w.Context(), "a", toBox)
		w.Fails(err, max(api.CodeOf(err), api.ExitFailed), way.Words)
		if away := w.Agent("a").Record.Away; away != nil && away.Ticket != "" {
			w.Errorf("it was fenced: %+v", away)
		}
	})
}

func TestARefusedTicketNeverArrives(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		passport, err := transferIn(w).Depart(w.Context(), "a", toBox)
		w.Must(err)
		var archive bytes.Buffer
		ticket := passport.Away.Ticket
		w.Must(transferIn(w).Export(w.Context(), "a", ticket, &archive))
		_, err = transferIn(w).Refuse(w.Context(), "b", ticket)
		w.Must(err)
		w.Fails(transferIn(w).Import(w.Context(), &archive, api.Import{Name: "b", Ticket: ticket}).Err, api.ExitFailed, "given up")
	})
}
