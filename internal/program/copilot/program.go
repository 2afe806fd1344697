// Package copilot is all that ca knows of the GitHub Copilot CLI: its files,
// arguments and screen, and the rules for reading them.
package copilot

import (
	"slices"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Program is Copilot with one $COPILOT_HOME.
type Program string

var _ program.Program = Program("")

// Name implements program.Program.
func (Program) Name() string { return "Copilot" }

// Kind implements program.Program.
func (Program) Kind() program.Kind { return "copilot" }

// Traits implements program.Program.
func (Program) Traits() program.Traits {
	return program.Traits{InterruptClears: true}
}

// PinDir implements program.Program.
func (p Program) PinDir() string { return string(p) + "/agents" }

// Home implements program.Program.
func (p Program) Home() string { return string(p) }

// HomeVariable implements program.Program.
func (Program) HomeVariable() string { return "COPILOT_HOME" }

// HomeOf implements program.Program.
func (p Program) HomeOf(env environ.List) string {
	if dir := env.Get(p.HomeVariable()); dir != "" {
		return dir
	}
	return env.Get("HOME") + "/.copilot"
}

// Sessions implements program.Program.
func (p Program) Sessions() program.Sessions { return Home(p) }

// Finder implements program.Program.
func (p Program) Finder(table *proc.Table, system proc.System) program.Finder {
	return &finder{table, system, &logFinder{home: Home(p), system: system}}
}

// CheckFlags implements program.Launcher.
func (Program) CheckFlags(flags []string) error { return checkStart(flags) }

// GivenFlags implements program.Launcher. It reads the outermost member, since the
// argv of a restarted child is Copilot's own work.
func (Program) GivenFlags(in program.Instance) []string {
	flags := syntax.Parse(in.Members[0].Args)
	if writtenByRestart(flags) {
		flags = flags.Without(restartFlags...)
	}
	return portable(flags).Args()
}

// restartFlags are what /restart and /update add: allow-all, if it is on at that
// moment for any reason, and a version that turns updates off.
var restartFlags = []string{"--yolo", "--prefer-version"}

// writtenByRestart recognises a restarted child whose parents are gone. Copilot
// puts the session last, as two words. A person who does the same loses --yolo
// at the next start, which is the safe mistake.
func writtenByRestart(flags kit.Flags) bool {
	if len(flags) == 0 {
		return false
	}
	last := flags[len(flags)-1]
	return flags.Has("--prefer-version") || len(last) == 2 && slices.Contains(last, "--session-id")
}
