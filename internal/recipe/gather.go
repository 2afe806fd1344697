package recipe

import (
	"fmt"
	"slices"
)

// gather returns the flags that a start weighs: those asked for, and the restrictions of the
// last start that go on without their source.
func gather(last Recipe, asked Inputs, way Way) ([]Flag, error) {
	flags := slices.Clone(asked.Flags)
	for i, f := range flags {
		if earlier, found := withID(last.Flags, f.ID); found && f.Source != Own && !earlier.Kept {
			flags[i] = f.following(earlier.Moves[min(len(f.Moves), len(earlier.Moves)):]...)
			flags[i].Withheld = earlier.Withheld && way != Fresh && !asked.clears()
		}
	}
	if way == Elsewhere {
		return takeAlong(last, asked.Panel, flags)
	}
	for _, f := range last.restrictions(asked.Panel) {
		if f.Source == Project && f.From != asked.Dir && !f.isAmong(flags) {
			f = f.carried()
		}
		isGiven := slices.ContainsFunc(flags, func(given Flag) bool { return given.isSame(f) && given.Origin == f.Origin })
		if f.Words == nil || isGiven || asked.lifts(f) {
			continue
		}
		if way == Imported && f.clashesWith(asked.Flags) {
			return nil, errClash(f)
		}
		flags = append(flags, f.kept())
	}
	return flags, nil
}

// clears reports whether the command has taken all of the agent's own flags away.
func (r Inputs) clears() bool {
	return r.NamesOwn && !slices.ContainsFunc(r.Flags, func(f Flag) bool { return f.Source == Own })
}

// lifts reports whether the start hears from a restriction's source again. The restriction then
// holds only if that source still gives it.
func (r Inputs) lifts(f Flag) bool {
	switch f.Source {
	case Carried:
		return r.clears()
	case Variable:
		return slices.Contains(r.NamesKeys, f.Key)
	case Global, Table:
		return f.From == r.Config || r.NamesConfig || slices.Contains(r.NamesKeys, f.Key)
	}
	return true
}

// restrictions returns the flags that may restrict, and that only the agent's own flags outrank.
func (r Recipe) restrictions(p Panel) []Flag {
	others := p.weigh(only(r.Flags, func(f Flag) bool { return f.Source != Own })).flags
	inFiles := only(r.Flags, func(f Flag) bool { return f.Source == Own && f.Within != "" })
	return only(slices.Concat(others, inFiles), func(f Flag) bool {
		isOnlyUsual := !isGivenByCA(f) && len(f.Sets) > 0 && !p.isBelowUsual(f.Sets)
		return f.inForce() && f.Effect.Has(Restricts) && !isOnlyUsual
	})
}

func (p Panel) isBelowUsual(s Settings) bool {
	return slices.ContainsFunc(s.Dials(), func(dial Dial) bool { return p.Exceeds(dial, "", s[dial]) })
}

// kept returns a restriction as it stands without its source.
func (f Flag) kept() Flag {
	f.Kept, f.Outranked, f.Within = true, false, ""
	f.Implied = len(f.Sets) > 0 || f.ID == NoAllowAll().ID
	return f
}

func (f Flag) carried() Flag {
	f.Origin, f.Key, f.OneOff = Origin{Source: Carried}, "", false
	return f.kept()
}

// takeAlong adds the original's restrictions to the flags of a new place, and withholds the
// grants that the original did not have.
func takeAlong(original Recipe, p Panel, flags []Flag) ([]Flag, error) {
	for i, f := range flags {
		onlyGrants := f.Effect.Has(Grants) && !f.Effect.Has(Restricts) && len(f.Sets) == 0
		if onlyGrants && f.Source != Own && !f.Implied && !f.isAmong(original.Flags) {
			flags[i].Withheld = true
		}
	}
	inForce := only(p.weigh(flags).flags, Flag.inForce)
	for _, f := range original.restrictions(p) {
		switch {
		case f.isAmong(inForce):
		case f.isTwoSided():
			return nil, fmt.Errorf("%s (%s) may restrict it, and may also grant what the new place does not; "+
				"give it in the new place's config too, or among the agent's own flags", f.Label(), f.Origin)
		case f.clashesWith(lacking(inForce, original.Flags)):
			return nil, errClash(f)
		default:
			flags = append(flags, f.carried())
		}
	}
	return flags, nil
}

// clashesWith reports whether it would replace or widen a restriction among the others.
func (f Flag) clashesWith(others []Flag) bool {
	return len(f.Sets) == 0 && (f.Single || f.Effect.Has(Lists)) && slices.ContainsFunc(others, func(other Flag) bool {
		return other.Name == f.Name && other.Effect.Has(Restricts) && !other.isSame(f)
	})
}

func errClash(f Flag) error {
	return fmt.Errorf("%s (%s) restricts it, and would undo the new place's own %s; make the two agree, or take one away", f.Label(), f.Origin, f.Name)
}

// weighing settles disagreements between flags, and so gives the launch settings.
type weighing struct {
	Panel
	// flags are in order of precedence, with Outranked set.
	flags  []Flag
	launch Settings
	// setBy gives the flag that decided each dial.
	setBy map[Dial]Flag
	// limits gives the tightest limit on each dial that a more particular flag has not set.
	limits map[Dial]Flag
	// cap is the most particular flag that Caps, if there is one.
	cap *Flag
}

// weigh goes from the most particular flag to the most general, so the first to set a dial wins.
func (p Panel) weigh(flags []Flag) *weighing {
	w := &weighing{Panel: p, flags: sorted(flags), launch: Settings{}, setBy: map[Dial]Flag{}, limits: map[Dial]Flag{}}
	for i := range slices.Backward(w.flags) {
		f := &w.flags[i]
		// What an outranked flag would have implied is passed in its own right, unless it grants.
		within, isImplied := withID(w.flags, f.Within)
		isOrphan := isImplied && !within.inForce()
		if isOrphan && len(f.Sets) == 0 {
			f.Implied = false
		}
		f.Outranked = !f.Withheld && (isOrphan && f.Effect.Has(Grants) || isRepeated(*f, w.flags[i+1:]) || !w.apply(*f))
	}
	for dial, limit := range w.limits {
		w.set(dial, w.Stricter(dial, "", limit.Sets[dial]), limit)
	}
	return w
}

// isRepeated reports whether one of the more particular flags takes its place on the command line.
func isRepeated(f Flag, above []Flag) bool {
	return !f.Implied && slices.ContainsFunc(above, func(other Flag) bool {
		return !other.Implied && other.inForce() && (f.isSame(other) || f.Single && f.Name == other.Name)
	})
}

func (w *weighing) set(dial Dial, value string, by Flag) {
	if w.launch[dial] == "" {
		w.launch[dial], w.setBy[dial] = value, by
	}
}

// apply takes a flag into account, and reports whether it stands.
func (w *weighing) apply(f Flag) (stands bool) {
	if f.Effect.Has(Caps) && f.Implied && w.isUnasked(w.launch) {
		return false
	}
	if f.Effect.Has(Caps) && w.cap == nil {
		w.cap = &f
	}
	if f.isLimit() {
		w.addLimit(f)
		return true
	}
	if w.cap != nil && w.isUnasked(f.Sets) {
		// A flag can be left out. What the program reads for itself has to be overridden.
		for dial := range f.Sets {
			if f.Implied {
				w.set(dial, w.Usual[dial], *w.cap)
			}
		}
		return false
	}
	stands = true
	for dial, value := range f.Sets {
		if limit, isLimited := w.limits[dial]; isLimited && w.Exceeds(dial, value, limit.Sets[dial]) {
			w.set(dial, w.Stricter(dial, value, limit.Sets[dial]), limit)
		}
		stands = stands && (w.launch[dial] == "" || w.launch[dial] == value)
	}
	for dial, value := range f.Sets {
		if stands {
			w.set(dial, value, f)
		}
	}
	return stands
}

func (w *weighing) addLimit(f Flag) {
	for dial, value := range f.Sets {
		earlier, isLimited := w.limits[dial]
		if w.isScaled(dial) && (!isLimited || w.Exceeds(dial, earlier.Sets[dial], value)) {
			w.limits[dial] = f
		}
	}
}

// mustAsk reports whether a cap is in force, and no more particular flag has lifted it.
func (w *weighing) mustAsk() bool { return w.cap != nil && !w.isUnasked(w.launch) }

// Given returns the settings that flags give by themselves.
func (p Panel) Given(flags []Flag) Settings { return p.weigh(flags).launch }
