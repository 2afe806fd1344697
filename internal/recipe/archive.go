package recipe

import "regexp"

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

func plain(s Settings) Settings {
	kept := Settings{}
	for dial, value := range s {
		if IsPlain(value) {
			kept[dial] = value
		}
	}
	return kept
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
