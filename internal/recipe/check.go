package recipe

import (
	"fmt"
)

// Excess says how a program that has come up is seen to permit more than its recipe, or returns "".
func (r Recipe) Excess(p Panel, seen Settings) string {
	for _, dial := range seen.Dials() {
		value, wanted := seen[dial], r.Settings[dial]
		if wanted != "" && p.exceeds(dial, value, wanted) || r.MustAsk && wanted == "" && value == p.Unasked[dial] {
			return fmt.Sprintf("its %s is %s, and should be %s", dial, value, p.orUsual(dial, wanted))
		}
	}
	return ""
}

// Regained says what a program has got back by opening another session, although its launch
// settings rule that out. It returns "" if there is nothing.
func (r Recipe) Regained(p Panel, seen Settings) string {
	for _, dial := range p.Reset {
		if p.exceeds(dial, seen[dial], r.Launch[dial]) && r.Launch[dial] != "" {
			return fmt.Sprintf("in this session its %s is %s, and should be %s", dial, seen[dial], r.Launch[dial])
		}
	}
	return ""
}

// Shortfall says what of its recipe a program lacks, or returns "".
func (r Recipe) Shortfall(p Panel, seen Settings) string {
	for _, dial := range r.Settings.Dials() {
		if value := p.orUsual(dial, seen[dial]); value != "" && !p.Agrees(dial, r.Settings[dial], value) {
			return fmt.Sprintf("its %s is %s, and should be %s", dial, value, r.Settings[dial])
		}
	}
	return ""
}

// rules returns the flags that it Passes, but for those that only turn dials.
func (r Recipe) rules() []Flag {
	return only(r.Flags, func(f Flag) bool { return r.Passes(f) && len(f.Sets) == 0 })
}

func lacking(flags, others []Flag) []Flag {
	return only(flags, func(f Flag) bool { return !f.isAmong(others) })
}

// SameRules reports whether two recipes differ in no more than their settings.
func SameRules(a, b Recipe) bool {
	return len(lacking(a.rules(), b.rules()))+len(lacking(b.rules(), a.rules())) == 0
}
