// Package registry is where ca learns which programs there are.
package registry

import (
	"cmp"
	"fmt"
	"strings"

	"ca/internal/environ"
	"ca/internal/program"
	"ca/internal/program/claude"
	"ca/internal/program/codex"
	"ca/internal/program/copilot"
)

// Default is the program of an agent whose record names none.
const Default program.Kind = "copilot"

var openers = map[program.Kind]func(dir string) (*program.Traits, program.Driver){
	Default:  func(dir string) (*program.Traits, program.Driver) { return &copilot.Traits, copilot.Driver(dir) },
	"claude": func(dir string) (*program.Traits, program.Driver) { return &claude.Traits, claude.Driver(dir) },
	"codex":  func(dir string) (*program.Traits, program.Driver) { return &codex.Traits, codex.Driver(dir) },
}

// Kinds lists the programs, Default first.
func Kinds() []program.Kind { return []program.Kind{Default, "claude", "codex"} }

// ParseKind reads a program's name as a person wrote it.
func ParseKind(text string) (program.Kind, error) {
	if kind := program.Kind(strings.ToLower(strings.TrimSpace(text))); openers[kind] != nil {
		return kind, nil
	}
	return "", fmt.Errorf("%.60q is not a program that ca runs; use copilot, claude or codex", text)
}

// Open returns a program with the given data folder. The kind is one of Kinds, or "" for Default.
func Open(kind program.Kind, dir string) program.Program {
	traits, driver := openers[cmp.Or(kind, Default)](dir)
	return program.Program{Traits: traits, Driver: driver, DataDir: dir}
}

// Unmarked returns env without what any program sets for its children.
func Unmarked(env environ.List) environ.List {
	for _, kind := range Kinds() {
		env = Open(kind, "").Marks.Remove(env)
	}
	return env
}

// OriginOf reads the marks of whichever program has set some.
func OriginOf(env environ.List) (origin program.Origin) {
	for _, kind := range Kinds() {
		origin = cmp.Or(origin, Open(kind, "").Marks.Origin(env))
	}
	return origin
}
