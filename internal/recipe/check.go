package recipe

import (
	"fmt"
	"slices"
)

// Excess says how a program that has come up is seen to permit more than its recipe, or returns "".
func (r Recipe) Excess(p Panel, seen Settings) string {
	for _, dial := range seen.Dials() {
		value, wanted := seen[dial], r.Settings[dial]
		if wanted != "" && p.Exceeds(dial, value, wanted) || r.MustAsk && wanted == "" && value == p.Unasked[dial] {
			return fmt.Sprintf("its %s is %s, and should be %s", dial, value, p.orUsual(dial, wanted))
		}
	}
	return ""
}

// Regained says what a program has got back by opening another session, although its launch
// settings rule that out. It returns "" if there is nothing.
func (r Recipe) Regained(p Panel, seen Settings) string {
	for _, dial := range p.Reset {
		if p.Exceeds(dial, seen[dial], r.Launch[dial]) && r.Launch[dial] != "" {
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

// Changes says how a start differs from the last, which had the given settings on screen.
func Changes(p Panel, last Recipe, had Settings, next Recipe) (changes []string) {
	for _, dial := range next.Settings.Dials() {
		before, now := p.orUsual(dial, had[dial]), next.Settings[dial]
		if before != "" && !p.Agrees(dial, now, before) {
			changes = append(changes, fmt.Sprintf("%s is %s (%s), and was %s", dial, now, next.Origins[dial], before))
		}
	}
	if gained := lacking(next.rules(), last.Flags); len(gained) > 0 {
		changes = append(changes, "gains "+Labels(gained))
	}
	if lost := lacking(last.rules(), next.Flags); len(lost) > 0 {
		changes = append(changes, "no longer has "+Labels(lost))
	}
	return changes
}

// Fallback returns what to try if a start fails with flags that it did not have before, or
// false if it has no such flags. It has the earlier flags, with the config's restrictions as they
// are now and no grant that the config has since taken away. Its settings permit no more than
// those of the start that failed.
func Fallback(p Panel, last Recipe, had Settings, failed Recipe) (Recipe, bool) {
	isNew := func(f Flag) bool { return failed.Passes(f) && !f.isAmong(last.Flags) }
	if !slices.ContainsFunc(failed.Flags, isNew) && SameRules(last, failed) {
		return Recipe{}, false
	}
	flags := only(last.Restored(failed.Flags).Flags, func(f Flag) bool {
		return f.Source == Own || f.Effect.Has(Restricts) || !f.Effect.Has(Grants) || f.isAmong(failed.Flags)
	})
	// The user who names an agent's own flags is told at once that they have failed. Nobody may be
	// there to hear that of the config's.
	flags = append(flags, only(lacking(failed.Flags, flags), func(f Flag) bool {
		return f.Source != Own && f.Effect.Has(Restricts) && !f.Effect.Has(Grants|Runs)
	})...)
	had = had.With()
	for _, dial := range had.With(failed.Settings).Dials() {
		if p.isScaled(dial) {
			had[dial] = p.Stricter(dial, had[dial], failed.Settings[dial])
		}
	}
	w := p.weigh(flags)
	last.Launch, last.MustAsk = w.launch, w.mustAsk()
	c := choice{weighing: w, last: last, remembered: had}
	return c.recipe(failed.Serial, last.Config, c.same), true
}
