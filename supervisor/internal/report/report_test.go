package report

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"ca/internal/api"
	"ca/supervisor/internal/sim"
)

func TestEveryHoldIsListed(t *testing.T) {
	sim.Each(t, sim.Holds, func(w *sim.World, hold sim.Hold) {
		w.Up("a")
		w.Stop("a")
		hold.Put(w)
		listing, listErr := New(w.Command().Core).List(w.Context(), api.ListOptions{})
		status, err := New(w.Command().Core).Status(w.Context(), "a")
		w.Must(errors.Join(listErr, err))
		for _, holds := range [][]api.Hold{listing.Agents[0].Holds, status.Holds} {
			if len(holds) != 1 || holds[0].Kind != hold.Kind || strings.Join(append(holds[0].Advice(), nil)[0], " ") != hold.Command {
				w.Errorf("got %+v", holds)
			}
		}
	})
}

func TestFollowingALogEndsWhenItsAgentIsRenamed(t *testing.T) {
	sim.Run(t, func(w *sim.World) {
		w.Up("a")
		w.After(time.Minute, func() { sim.Departures["renamed"].Do(w) })
		var texts []string
		how := api.Log{Span: api.Span{Last: api.Everything}, Follow: true}
		defer w.Takes(time.Minute)()
		err := New(w.Command().Core).Log(w.Context(), "a", how, func(said api.Said) error {
			texts = append(texts, said.Text)
			return nil
		})
		w.Fails(err, api.ExitUsage, "renamed to b")
		if !slices.Equal(texts, []string{"hello"}) {
			w.Errorf("got %q", texts)
		}
	})
}
