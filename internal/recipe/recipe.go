// Package recipe decides how an agent runs: its flags, its permission mode, its model and its
// effort. Every start of every kind takes its recipe from Next.
//
// The package is pure. A program says what its flags do and how its modes rank, and this package
// chooses. docs/permissions.md has the same rules in words.
package recipe

import (
	"maps"
	"regexp"
	"slices"
)

// Recipe is how one start runs.
type Recipe struct {
	// Serial goes up with each change, so that the later of two stored copies can be told.
	Serial int `json:"serial"`
	// Config is the config file that was read for it.
	Config string `json:"config,omitempty"`
	// Flags are those of every source, from the most general to the most particular.
	Flags []Flag `json:"flags,omitempty"`
	// Launch is what the flags alone set. It is nil if that is not known, as for a record of an
	// earlier format or a program that was started by hand.
	Launch Settings `json:"launch,omitzero"`
	// MustAsk is true if a flag in force rules out running everything unasked.
	MustAsk bool `json:"must_ask,omitempty"`
	// Settings are those to start with, and Origins says where each came from. A dial that is
	// left out is left to the program.
	Settings Settings        `json:"settings,omitempty"`
	Origins  map[Dial]Origin `json:"origins,omitempty"`
}

// Later returns the more recent of two copies of an agent's recipe. Either may be nil.
func Later(a, b *Recipe) *Recipe {
	if a == nil || b != nil && b.Serial > a.Serial {
		return b
	}
	return a
}

// Own returns the words of the agent's own flags.
func (r Recipe) Own() []string { return Words(r.Flags, Flag.isOwnWord) }

// Asked returns the flags that its sources gave, for a start that cannot read those again.
func (r Recipe) Asked() []Flag { return only(r.Flags, func(f Flag) bool { return !f.Kept }) }

// Passes reports whether a flag goes on the program's command line.
func (r Recipe) Passes(f Flag) bool {
	for dial, value := range f.Sets {
		if r.Settings[dial] != value {
			return false
		}
	}
	return f.inForce() && !f.Implied
}

// Passed returns the flags that it Passes.
func (r Recipe) Passed() []Flag { return only(r.Flags, r.Passes) }

// Args returns the words of the flags that it Passes.
func (r Recipe) Args() []string { return Words(r.Flags, r.Passes) }

// Unsaid returns the settings that Args leaves out, for the program to ask for in its own way.
func (r Recipe) Unsaid() Settings {
	unsaid := r.Settings.With()
	for _, f := range r.Passed() {
		maps.DeleteFunc(unsaid, func(dial Dial, _ string) bool { return f.Sets[dial] != "" })
	}
	return unsaid
}

// Implied returns the settings that the program will find in its own files and variables.
func (r Recipe) Implied() Settings {
	implied := Settings{}
	for _, f := range r.Flags {
		if f.Implied && !f.Kept {
			maps.Copy(implied, f.Sets)
		}
	}
	return implied
}

// Stored returns the recipe as it may be written down. A flag that may hold a secret loses its
// words, unless the next start could get them from nowhere else.
func (r Recipe) Stored() *Recipe {
	r.Flags = slices.Clone(r.Flags)
	for i, f := range r.Flags {
		isOnlyCopy := f.Source == Own || f.Kept || f.Effect.Has(Restricts) && (f.OneOff || !f.isTwoSided())
		if !f.Harmless && !isOnlyCopy {
			r.Flags[i].Words = nil
		}
	}
	return &r
}

// Restored undoes Stored, for the flags that are among those given. It drops the others.
func (r Recipe) Restored(from []Flag) Recipe {
	stored := r.Flags
	r.Flags = nil
	for _, f := range stored {
		if whole, found := withID(from, f.ID); found && f.Words == nil {
			f.Words = whole.following(f.Moves[min(len(whole.Moves), len(f.Moves)):]...).Words
		}
		if f.Words != nil {
			r.Flags = append(r.Flags, f)
		}
	}
	return r
}

// Guess is the recipe of a program that ca did not start by one, from the flags that it ran
// with. What the last recipe had to keep is still kept.
func Guess(last Recipe, flags []Flag) Recipe {
	kept := only(last.Flags, func(f Flag) bool { return f.Kept || f.OneOff })
	flags = only(flags, func(f Flag) bool { return f.Source == Own || !f.isAmong(kept) })
	return Recipe{Serial: last.Serial + 1, Config: last.Config, Flags: sorted(slices.Concat(kept, flags))}
}

// What of a recipe may be given to someone else, and what may be taken from them.

// Portable is a recipe as an archive has it. It holds no secret.
type Portable struct {
	// Own are the words of the agent's own flags, and Limits those of its other restrictions.
	Own    []string `json:"flags"`
	Limits []string `json:"limits,omitempty"`
	// MustAsk is true if it is not to run everything unasked.
	MustAsk bool `json:"must_ask,omitempty"`
	// Had are the settings that it had.
	Had Settings `json:"had,omitempty"`
	// LeftOut names the flags that are missing.
	LeftOut []string `json:"left_out,omitempty"`
}

// plainValue matches the name of a mode, a model or an effort.
var plainValue = regexp.MustCompile(`^\w[\w.:/@\[\]-]{0,199}$`)

// IsPlain reports whether a text could be a dial's value, and nothing else.
func IsPlain(value string) bool { return plainValue.MatchString(value) }

// plain returns a copy without the values that may be more than a name.
func plain(s Settings) Settings {
	s = s.With()
	maps.DeleteFunc(s, func(_ Dial, value string) bool { return !IsPlain(value) })
	return s
}

// Export keeps the flags that are known to be harmless. If one that may restrict has to stay
// behind, the agent is at least kept from running everything unasked.
func (r Recipe) Export(p Panel) Portable {
	out := Portable{Own: []string{}, Had: plain(r.Settings)}
	own := only(r.Flags, Flag.isOwnWord)
	for i, f := range append(own, r.restrictions(p)...) {
		switch isOwn := i < len(own); {
		case f.ID == NoAllowAll().ID:
			out.MustAsk = true
		case !f.Harmless || !isOwn && f.isTwoSided():
			out.LeftOut = append(out.LeftOut, f.Label())
			out.MustAsk = out.MustAsk || f.Effect.Has(Restricts)
		case isOwn:
			out.Own = append(out.Own, f.Words...)
		default:
			out.Limits = append(out.Limits, f.Words...)
		}
	}
	return out
}

// NeedsTrust reports whether a flag from someone else may do more than restrict the agent.
func (f Flag) NeedsTrust() bool {
	return !f.Implied && (f.Effect.Has(Grants|Runs) || !f.Harmless && !f.Effect.Has(Restricts))
}

// Import returns the recipe of the agent in an archive, for an Imported start. own and limits are the
// archive's, as the program here explains them. Those of its own that applies turns down still
// restrict it, as far as they can without granting.
func (in Portable) Import(own, limits []Flag, applies func(Flag) bool) Recipe {
	r := Recipe{Settings: plain(in.Had)}
	mustAsk := in.MustAsk
	for i, f := range append(From(Origin{Source: Own}, own), limits...) {
		switch {
		case i < len(own) && applies(f):
			r.Flags = append(r.Flags, f)
		case f.isTwoSided():
			mustAsk = true
		case f.Effect.Has(Restricts):
			r.Flags = append(r.Flags, f.carried())
		}
	}
	if mustAsk {
		r.Flags = append(r.Flags, NoAllowAll().carried())
	}
	return r
}
