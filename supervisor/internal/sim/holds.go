package sim

import (
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/state"
)

// Hold is one way to put a hold on the stopped agent a, with the command that finishes it.
type Hold struct {
	Kind    api.HoldKind
	Command string
	Put     func(*World)
}

// Holds has every kind.
var Holds = map[string]Hold{
	"drain":  {api.HoldDrain, "ca resume a", inRecord(func(r *state.Record) { r.Drain = &state.Drain{} })},
	"rename": {api.HoldRename, "ca rename a b", reshaping(state.Reshape{Verb: state.Rename, From: "a", To: "b"})},
	"fork":   {api.HoldFork, "ca fork b a", reshaping(state.Reshape{Verb: state.Fork, From: "b", To: "a"})},
	"move":   {api.HoldMove, "ca move a --dir /new", reshaping(state.Reshape{Verb: state.Relocate, From: "a", To: "a", Dir: "/new"})},
	"migration": {api.HoldMigration, "ca migrate /old /new", func(w *World) {
		w.Must(w.Command().State.BeginMigration(state.Migration{Old: "/old", New: "/new"}))
	}},
	"departure": {api.HoldDeparture, "ca move a --to box", inRecord(func(r *state.Record) { r.Away = &state.Away{To: "box", IsKnown: true} })},
	"fence": {api.HoldFence, "ca move a@box --to local", inRecord(func(r *state.Record) {
		r.Away = &state.Away{To: "box", IsKnown: true, Arrived: true}
	})},
	"arrival": {api.HoldArrival, "ca forget a", inRecord(func(r *state.Record) { r.Incoming = true })},
	"setup":   {api.HoldSetup, "ca up a", inRecord(func(r *state.Record) { r.Worktree = &state.Worktree{Path: r.Workspace, NeedsSetup: true} })},
	"unreadable": {api.HoldUnreadable, "", func(w *World) {
		w.Must(files.Write(string(w.Command().State)+"/migration.json", []byte("{")))
	}},
}

func inRecord(change func(*state.Record)) func(*World) { return func(w *World) { w.Edit("a", change) } }

func reshaping(r state.Reshape) func(*World) {
	return func(w *World) { w.Must(w.Command().State.SaveReshape(r)) }
}

// Departures are the ways in which the running agent a can go while a command waits for it, each with
// words that the command's error must then have.
var Departures = map[string]Departure{
	"stopped": {"stopped meanwhile", func(w *World) { w.Stop("a") }},
	"forgotten": {"no agent named a", func(w *World) {
		w.Stop("a")
		w.Must(w.Command().DropFiles(w.Agent("a"), ""))
	}},
	"renamed": {"renamed to b", func(w *World) {
		w.Stop("a")
		w.Edit("b", func(*state.Record) {})
		w.Must(w.Command().DropFiles(w.Agent("a"), "b"))
	}},
	"moved": {"has moved to box", func(w *World) {
		Holds["fence"].Put(w)
		w.Stop("a")
	}},
}

// Departure is one of those.
type Departure struct {
	Words string
	Do    func(*World)
}
