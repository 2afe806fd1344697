package recipe

import "slices"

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
		if limit, isLimited := w.limits[dial]; isLimited && w.exceeds(dial, value, limit.Sets[dial]) {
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
		if w.isScaled(dial) && (!isLimited || w.exceeds(dial, earlier.Sets[dial], value)) {
			w.limits[dial] = f
		}
	}
}

// mustAsk reports whether a cap is in force, and no more particular flag has lifted it.
func (w *weighing) mustAsk() bool { return w.cap != nil && !w.isUnasked(w.launch) }

// Given returns the settings that flags give by themselves.
func (p Panel) Given(flags []Flag) Settings { return p.weigh(flags).launch }
