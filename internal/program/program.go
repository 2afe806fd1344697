// Package program is the seam between ca and the coding agents that it runs.
//
// A program reads and describes. It never signals, pins or calls tmux, and the
// code on this side of the seam never asks which program it has.
package program

import (
	"syscall"
	"time"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/recipe"
)

// Program is one coding agent's command line, with one data folder.
type Program struct {
	*Traits
	Driver
	DataDir string
}

// Driver is what each program has code of its own for.
type Driver interface {
	Launcher
	Typist
	Sessions() Sessions
	// Finder returns a finder that may cache what it reads, for one look.
	Finder(*proc.Table, proc.System) Finder
	ParseScreen(Capture) Screen
	// ShownSettings returns those that its screen tells of. isBlank is true if the session has
	// had no prompt, so that nothing on screen is a model's.
	ShownSettings(c Capture, isBlank bool) recipe.Settings
}

// Launcher knows a program's command line.
type Launcher interface {
	// CheckFlags refuses flags from the user that would defeat supervision.
	CheckFlags(flags []string) error
	// Explain says what each flag does. One that names a file of settings is followed by the
	// implied flags that stand for those.
	Explain(args []string, at Surroundings) []recipe.Flag
	// Configured returns the implied flags that stand for its own files and variables, each with its origin.
	Configured(at Surroundings) []recipe.Flag
	// GivenFlags returns the flags that a person gave an instance, less those that belong to one start.
	GivenFlags(in Instance) []string
	// Command says how to start it by a recipe. It fails if that cannot be asked for.
	Command(Launch) (Start, error)
	// Ended says what the end of a process meant.
	Ended(Exit) Ending
}

// Surroundings are what a program reads its settings in.
type Surroundings struct {
	// Dir is its project's folder.
	Dir string
	Env environ.List
	// Args are all its flags, some of which may choose the files that it reads.
	Args []string
}

// Launch is one start.
type Launch struct {
	Session, Dir string
	// Prompt, if any, is submitted once the program is ready.
	Prompt string
	Recipe recipe.Recipe
	// Extra are an Ending's Flags.
	Extra []string
	Env   environ.List
	// Differed, on a second try, is the version that came up otherwise than the recipe says.
	Differed string
}

// Start is the process to run for a Launch.
type Start struct {
	Args []string
	Dir  string
	Env  environ.List
	// Corrected, unless nil, means that it comes up with more than its recipe, until a first prompt
	// has put that right. It holds the settings whose sight proves that the prompt has been taken.
	Corrected recipe.Settings
	// Interim is true if that takes too much away, so that it is then started again.
	Interim bool
}

// Exit is what a host knows of a program that has gone.
type Exit struct {
	// Status is nil if the last process was not the host's child.
	Status *syscall.WaitStatus
	// Session is the one that it had on screen, or was started on at Started.
	Session string
	Started time.Time
	// Last and Env are its last live process's, and are empty if none was seen.
	Last Member
	Env  environ.List
	// WasUp is true if it got as far as its input box or a dialog, and AtDialog
	// if it ended at one before ever showing the box.
	WasUp, AtDialog bool
	// Closed is as in its last Status.
	Closed bool
	Keys   Keys
	// Output returns what it left on the screen.
	Output func() string
}

// Keys is what a program had read from its terminal before it ended. Only a person presses keys first.
type Keys int

// The kinds, from the least likely to have asked for the end.
const (
	// NoKey means none lately.
	NoKey Keys = iota
	// SpentKey means that the last key was seen to do something else, or was a while ago.
	SpentKey
	// FreshKey means that the program was not seen to go on after the last key.
	FreshKey
	// QueuedKey means that a key came during the last turn, and the program ended with that turn.
	QueuedKey
)

// Ending is what an Exit meant.
type Ending struct {
	Kind EndKind
	// How is like "exited with status 1", and Words are the program's own.
	How, Words string
	// Flags are those that it asks to have for one more start, after a Restart.
	Flags []string
}

// EndKind is a way of ending.
type EndKind int

// The ways of ending.
const (
	Died EndKind = iota
	// Left is an exit that its user asked for.
	Left
	// Restart is an exit in order to be started again.
	Restart
	// Transient is a failed start that may work if it is tried again.
	Transient
)
