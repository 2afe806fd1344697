package recipe

import (
	"fmt"
	"slices"
)

// Reach is how much an agent may do unasked, in terms that any two agents share.
type Reach struct {
	// Program says whose flags Rules are.
	Program string `json:"program"`
	Level   Level  `json:"level"`
	Rules   []Flag `json:"rules,omitempty"`
}

// Level sums an agent's dials up, against where its program usually has them.
type Level int

// The levels.
const (
	Confined Level = iota - 1
	Asking
	Trusted
	Unlimited
)

// ReachOf returns that of a recipe, with the settings that its program has or will have.
func ReachOf(program string, p Panel, r Recipe, s Settings) Reach {
	reach := Reach{Program: program}
	switch word := p.Word(s); {
	case word == All:
		reach.Level = Unlimited
	case word != s[Permission] || p.exceeds(Permission, "", s[Permission]):
		reach.Level = Confined
	case p.EffectOf(s).Has(Grants):
		reach.Level = Trusted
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

// Beyond says how it goes further than another, or returns "".
func (r Reach) Beyond(other Reach) string {
	if r.Level > other.Level {
		return "its permission mode allows more"
	}
	isSameProgram := r.Program == other.Program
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
