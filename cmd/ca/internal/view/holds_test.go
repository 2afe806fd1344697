package view

import (
	"fmt"
	"slices"
	"testing"

	"ca/internal/api"
)

func TestHoldsAreGrouped(t *testing.T) {
	var agents []api.Agent
	add := func(name, machine string, holds ...api.Hold) {
		agents = append(agents, api.Agent{Name: name, Machine: machine, Holds: holds})
	}
	drained := func(name string) api.Hold { return api.Hold{Kind: api.HoldDrain, Cause: name + " is drained"} }
	migration := api.Hold{Kind: api.HoldMigration, Cause: "a migration was interrupted", Remedy: "finish it"}
	for i := range 15 {
		add(fmt.Sprint("a", i), api.Local, migration, drained(fmt.Sprint("a", i)))
	}
	add("x", "box", drained("x"))
	add("y", "box", drained("y"))
	add("free", "box")
	for _, name := range []string{"p", "q"} {
		add(name, "box", api.Hold{Kind: api.HoldRename, Cause: "a rename of " + name, Remedy: "finish it"})
	}
	want := []string{
		"a migration was interrupted; finish it",
		"15 drained: run `ca resume`",
		"box: 2 drained: run `ca --machine box resume x y`",
		"box: a rename of p; finish it",
		"box: a rename of q; finish it",
	}
	if got := Holds(agents); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
