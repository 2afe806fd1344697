package api

import (
	"slices"

	"ca/internal/advice"
)

// HoldKind is a kind of hold.
type HoldKind string

// The kinds. HoldRename, HoldFork and HoldMove are named after their commands.
const (
	HoldDrain     HoldKind = "drain"
	HoldMigration HoldKind = "migration"

	HoldRename HoldKind = "rename"
	HoldFork   HoldKind = "fork"
	HoldMove   HoldKind = "move"

	// HoldDeparture is on an agent that is leaving for another machine, and HoldFence on the copy
	// that it has left behind. HoldArrival is on one whose files are still coming.
	HoldDeparture HoldKind = "departure"
	HoldFence     HoldKind = "fence"
	HoldArrival   HoldKind = "arrival"
	// HoldSetup is an on_create that has yet to succeed.
	HoldSetup HoldKind = "setup"
	// HoldUnreadable is a file that may tell of one of the others.
	HoldUnreadable HoldKind = "unreadable"
)

// Hold is something that keeps an agent from starting.
type Hold struct {
	Kind  HoldKind `json:"kind"`
	Cause string   `json:"cause"`
	// Command finishes or lifts it, and is null if no command on its machine can. Remedy is the same in
	// words, with any other way out.
	Command advice.Command `json:"command"`
	Remedy  string         `json:"remedy"`
	// GiveUp, unless null, abandons what was left unfinished.
	GiveUp advice.Command `json:"give_up"`
}

// Advice returns the commands that its Remedy gives.
func (h Hold) Advice() []advice.Command {
	return slices.DeleteFunc([]advice.Command{h.Command, h.GiveUp}, func(c advice.Command) bool { return c == nil })
}
