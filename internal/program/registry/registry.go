// Package registry is where ca learns which programs there are.
package registry

import (
	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/copilot"
)

// Open returns the program that agents run, with the given home.
func Open(home string) program.Program { return copilot.Program(home) }

// Unmarked returns env without what any program sets for its children.
func Unmarked(env environ.List) environ.List { return Open("").Unmarked(env) }
