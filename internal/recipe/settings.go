package recipe

import (
	"cmp"
	"maps"
	"slices"
)

// Dial is something about a running program that a flag can set and its user can change.
type Dial string

// Every program has these dials. Most add some of their own.
const (
	Permission Dial = "permission"
	Model      Dial = "model"
	Effort     Dial = "effort"
)

// Settings gives dials their values, in the program's own words. No value is empty.
type Settings map[Dial]string

// With returns a copy in which the others' values replace its own, in order.
func (s Settings) With(others ...Settings) Settings {
	all := Settings{}
	for _, settings := range append([]Settings{s}, others...) {
		for dial, value := range settings {
			if value != "" {
				all[dial] = value
			}
		}
	}
	return all
}

// Dials returns those that have a value, in order of name.
func (s Settings) Dials() []Dial { return slices.Sorted(maps.Keys(s)) }

// All is the word for a program that runs commands unasked, and with no sandbox.
const All = "all"

// Panel is what a program says of its dials.
type Panel struct {
	// Scales gives the values of each dial that concerns permission, strictest first. A value
	// that is not on its scale, such as a profile that the user has defined, may permit anything.
	Scales map[Dial][]string
	// Usual is where those dials stand when the program asks as it usually does.
	Usual Settings
	// ByDefault are looser values that it may choose by itself, where nothing sets the dial.
	ByDefault Settings
	// Unasked are the values of which any one makes it run everything unasked.
	Unasked Settings
	// Locked are the values of which any one keeps it from writing, whatever the others say.
	Locked Settings
	// Reset are dials that only a launch can raise, and that go back to what the process was
	// started with whenever it opens another session.
	Reset []Dial
	// WritesUsually is true if it writes in its folder unasked even where its dials usually are.
	WritesUsually bool
	// AllowAll is the flag that allow_all stands for.
	AllowAll string
	// Covers, if set, reports whether a model that was asked for, as by an alias, is one in use.
	Covers func(asked, used string) bool
}

// Word names the permission that settings give, or is "" if they do not tell.
func (p Panel) Word(s Settings) string {
	for _, dial := range p.Locked.Dials() {
		if s[dial] == p.Locked[dial] {
			return s[dial]
		}
	}
	if p.isUnasked(s) {
		return All
	}
	return s[Permission]
}

func (p Panel) isUnasked(s Settings) bool {
	return slices.ContainsFunc(s.Dials(), func(dial Dial) bool { return s[dial] == p.Unasked[dial] })
}

func (p Panel) isScaled(dial Dial) bool { return p.Scales[dial] != nil }

// orUsual stands in for a value that is left to the program.
func (p Panel) orUsual(dial Dial, value string) string { return cmp.Or(value, p.Usual[dial]) }

// Stricter returns a value that permits no more than either. For two that cannot be compared,
// that is the strictest there is.
func (p Panel) Stricter(dial Dial, a, b string) string {
	scale := p.Scales[dial]
	a, b = p.orUsual(dial, a), p.orUsual(dial, b)
	rankA, rankB, top := slices.Index(scale, a), slices.Index(scale, b), len(scale)-1
	switch {
	case a == b || rankB == top:
		return a
	case rankA == top:
		return b
	}
	return scale[max(min(rankA, rankB), 0)]
}

// Exceeds reports whether a value may permit something that the limit does not.
func (p Panel) Exceeds(dial Dial, value, limit string) bool {
	return p.isScaled(dial) && p.Stricter(dial, value, limit) != p.orUsual(dial, value)
}

// Tightened returns s with any later values that permit less, and any later model and effort.
func (p Panel) Tightened(s, later Settings) Settings {
	s = s.With()
	for dial, value := range later {
		if p.isScaled(dial) {
			value = p.Stricter(dial, s[dial], value)
		}
		s[dial] = value
	}
	return s
}

// EffectOf returns what a flag that gives the settings may do.
func (p Panel) EffectOf(s Settings) (effect Effect) {
	for dial, value := range s {
		if p.Exceeds(dial, value, p.Usual[dial]) {
			effect |= Grants
		}
		if scale := p.Scales[dial]; scale != nil && value != scale[len(scale)-1] {
			effect |= Restricts
		}
	}
	return effect
}

// Agrees reports whether a value in use is the one that was asked for.
func (p Panel) Agrees(dial Dial, asked, used string) bool {
	return asked == used || dial == Model && asked != "" && p.Covers != nil && p.Covers(asked, used)
}

// Sight is what has been seen of a running program's settings. Its records and its screen each
// tell a part, and either may be behind, so the one that changed last is believed.
type Sight struct {
	Session string   `json:"session,omitempty"`
	Now     Settings `json:"now,omitempty"`
	// Recorded and Shown are the last word of each.
	Recorded Settings `json:"recorded,omitempty"`
	Shown    Settings `json:"shown,omitempty"`
}

// Open takes in which session is on screen. given returns what the process was started with.
func (s *Sight) Open(p Panel, session string, given func() Settings) {
	if s.Session != "" && s.Session != session {
		// Shown stays, since the screen may lag and still have a notice of the last session.
		s.Recorded = s.Recorded.With()
		for _, dial := range p.Reset {
			s.Now = s.Now.With(Settings{dial: p.orUsual(dial, given()[dial])})
			delete(s.Recorded, dial)
		}
	}
	s.Session = session
}

// Record takes in what the program's records say.
func (s *Sight) Record(recorded Settings) { s.see(&s.Recorded, recorded) }

// Show takes in what its screen says. What has left the screen is news when it comes again.
func (s *Sight) Show(shown Settings) {
	s.see(&s.Shown, shown)
	s.Shown = shown
}

// see replaces the maps instead of changing them, since copies of a Sight share them.
func (s *Sight) see(last *Settings, now Settings) {
	for dial, value := range now {
		if change := (Settings{dial: value}); (*last)[dial] != value {
			*last, s.Now = last.With(change), s.Now.With(change)
		}
	}
}
