package recipe

import (
	"fmt"
	"slices"
)

// Reach is how much an agent may do unasked.
type Reach struct {
	// Program says whose Settings and Rules they are.
	Program  string   `json:"program"`
	Settings Settings `json:"settings"`
	Rules    []Flag   `json:"rules,omitempty"`
	// Level is all that can be compared between two programs.
	Level level `json:"level"`
}

// level sums an agent's dials up.
type level int

const (
	// Below this, it cannot write at all.
	asksToWrite level = iota
	writesInItsFolder
	// Two programs that are aboveUsual cannot be compared.
	aboveUsual
)

// ReachOf returns that of a recipe, with the settings that its program has or will have.
func ReachOf(program string, p Panel, r Recipe, s Settings) Reach {
	reach := Reach{Program: program, Settings: s, Level: asksToWrite}
	if p.WritesUsually {
		reach.Level = writesInItsFolder
	}
	switch {
	case p.EffectOf(s).Has(Grants):
		reach.Level = aboveUsual
	case p.isBelowUsual(s):
		reach.Level--
	}
	// A reach may be sent to another machine.
	reach.Rules = r.rules()
	for i, f := range reach.Rules {
		if !f.Harmless {
			reach.Rules[i].Words = nil
		}
	}
	return reach
}

// Beyond says how it goes further than another, or returns "". The panel is its own program's.
func (r Reach) Beyond(p Panel, other Reach) string {
	isSameProgram := r.Program == other.Program
	if !isSameProgram && (r.Level > other.Level || r.Level == aboveUsual) {
		return "its permission mode allows more"
	}
	for _, dial := range r.Settings.Dials() {
		if isSameProgram && p.Exceeds(dial, r.Settings[dial], other.Settings[dial]) {
			return fmt.Sprintf("its %s is %s", dial, r.Settings[dial])
		}
	}
	for _, f := range r.Rules {
		if f.Effect.Has(Grants|Runs) && (!isSameProgram || !f.isAmong(other.Rules)) {
			return "it has " + f.Label()
		}
	}
	isLost := func(f Flag) bool { return isSameProgram && f.Effect.Has(Restricts) && !f.isAmong(r.Rules) }
	if i := slices.IndexFunc(other.Rules, isLost); i >= 0 {
		return fmt.Sprint("it lacks ", other.Rules[i].Label())
	}
	return ""
}
