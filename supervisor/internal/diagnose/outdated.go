package diagnose

import (
	"fmt"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/supervisor/internal/fleet"
)

// Versions compares a running agent with what is installed.
type Versions struct {
	// Running and Installed are its program's, and are "" where they are not known.
	Running, Installed  string
	OldProgram, OldHost bool
	// WakesOn is the executable that a sleeping agent would start, if a restart would give
	// it another.
	WakesOn string
}

// IsOutdated reports whether a restart would give the agent anything newer.
func (v Versions) IsOutdated() bool { return v.OldProgram || v.OldHost || v.WakesOn != "" }

// Upgrade returns the note for an agent that IsOutdated, and otherwise nothing.
func Upgrade(a *fleet.Agent, v Versions) []Finding {
	if !v.IsOutdated() {
		return nil
	}
	var parts []string
	if v.OldProgram {
		parts = append(parts, fmt.Sprintf("it runs %s %s, and %s is installed", a.Home.Name, v.Running, v.Installed))
	}
	if v.WakesOn != "" {
		parts = append(parts, "it would wake on "+v.WakesOn+", and a restart would give it another")
	}
	if v.OldHost {
		parts = append(parts, "its host is an older ca than the one installed")
	}
	roll := advice.CA("restart", "--all", "--outdated", "--when-idle")
	f := Note(Outdated, strings.Join(parts, "; "), "upgrade it with %s", roll).about(a.SessionInPane())
	f.Agent = api.OrNull(a.Name)
	return []Finding{f}
}
