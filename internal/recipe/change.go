package recipe

import (
	"fmt"
	"slices"
)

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
