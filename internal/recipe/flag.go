package recipe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Source is a kind of place that a flag or a setting comes from.
type Source string

// The sources of flags.
const (
	// ProgramConfig is the program's own config or variables, and Project its files in a folder.
	ProgramConfig Source = "program"
	Project       Source = "project"
	// Global and Table are in ca's config: for every agent, and for one.
	Global   Source = "config"
	Table    Source = "table"
	Variable Source = "variable"
	// Carried is a restriction that came along in a fork, a move or an import.
	Carried Source = "carried"
	Own     Source = "own"
)

// The other sources of settings.
const (
	Screen  Source = "screen"
	Session Source = "session"
	// Default is the program's usual value, where some value had to be named.
	Default Source = "default"
)

// precedence has the most general source first.
var precedence = []Source{ProgramConfig, Project, Global, Table, Variable, Carried, Own}

// Origin is a source, with its file, folder or $variable if it has one.
type Origin struct {
	Source Source `json:"source"`
	From   string `json:"from,omitempty"`
}

var sourceWords = map[Source]string{
	ProgramConfig: "the program's %s", Project: "the project in %s", Global: "%s", Table: "its table in %s", Variable: "%s",
	Carried: "brought along", Own: "its own flags", Screen: "as it was on screen", Session: "what the session remembers", Default: "the default",
}

func (o Origin) String() string { return strings.Replace(sourceWords[o.Source], "%s", o.From, 1) }

// Key is one of ca's settings that gives flags.
type Key string

// Effect is what a flag may do. Several may apply.
type Effect uint8

// The effects.
const (
	Grants Effect = 1 << iota
	Restricts
	// Runs is for a flag that names a command, or code to load.
	Runs
	// Opens is for one that lets the agent write in a folder.
	Opens
	// Caps rules out running everything unasked, whatever a more general flag says.
	Caps
	// Lists is for a list of all that is allowed, which a second such list would widen.
	Lists

	// Unknown is the effect of a flag that ca does not know.
	Unknown = Grants | Restricts
)

// Has reports whether any of the others apply.
func (e Effect) Has(others Effect) bool { return e&others != 0 }

// Meaning is what a program says of one of its flags.
type Meaning struct {
	// Name is its usual spelling. Single is true if a second one replaces it.
	Name   string `json:"name"`
	Single bool   `json:"single,omitempty"`
	Effect Effect `json:"effect,omitempty"`
	// Sets are the dials that it turns. A flag that has any does nothing else.
	Sets Settings `json:"sets,omitempty"`
	// Harmless is true if it is known to hold no secret.
	Harmless bool `json:"harmless,omitempty"`
	// Needs are the paths that it cannot work without.
	Needs []string `json:"needs,omitempty"`
}

// Flag is one option with its values.
type Flag struct {
	Words []string `json:"words,omitempty"`
	// ID is the same for every spelling of it, and outlasts a change of its paths.
	ID string `json:"id"`
	Meaning
	Origin
	// Key is the setting of ca's that gave it, and OneOff is true if a later command may lack
	// that: it came by a variable, or from a config that the command named.
	Key    Key  `json:"key,omitempty"`
	OneOff bool `json:"one_off,omitempty"`
	// Implied is true if it only stands for something in a file or a variable, and is not passed.
	Implied bool `json:"implied,omitempty"`
	// Within is the ID of the flag whose value or file implies it, if there is one.
	Within string `json:"within,omitempty"`
	// Kept is true for a restriction that has outlasted its source. If it sets dials, it only limits them.
	Kept bool `json:"kept,omitempty"`
	// Outranked is true if a more particular flag disagrees with it or repeats it.
	Outranked bool `json:"outranked,omitempty"`
	// Withheld is true for a grant that the agent did not have before a fork or a move.
	Withheld bool `json:"withheld,omitempty"`
	// Moves are those that its paths have followed, oldest first.
	Moves [][]Move `json:"moves,omitempty"`
}

// NewFlag returns a flag that has no source yet. values are those among its words.
func NewFlag(words, values []string, meaning Meaning) Flag {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", meaning.Name, values))
	return Flag{Words: words, ID: fmt.Sprintf("%x", sum[:8]), Meaning: meaning}
}

// NoAllowAll is the flag that allow_all = false stands for.
func NoAllowAll() Flag {
	const name = "allow_all=false"
	f := NewFlag([]string{name}, nil, Meaning{Name: name, Effect: Restricts | Caps, Harmless: true})
	f.Implied = true
	return f
}

// From gives flags their origin.
func From(origin Origin, flags []Flag) []Flag {
	flags = slices.Clone(flags)
	for i := range flags {
		flags[i].Origin = origin
	}
	return flags
}

// Words returns the words of the flags that pass a test.
func Words(flags []Flag, wanted func(Flag) bool) []string {
	words := []string{}
	for _, f := range flags {
		if wanted(f) {
			words = append(words, f.Words...)
		}
	}
	return words
}

// Explicit returns the words of the flags that are not Implied.
func Explicit(flags []Flag) []string { return Words(flags, func(f Flag) bool { return !f.Implied }) }

// Label names a flag in a message, without a value that may be a secret.
func (f Flag) Label() string {
	switch {
	case f.Harmless:
		return strings.Join(f.Words, " ")
	case len(f.Words) == 1 && f.Words[0] == f.Name:
		return f.Name
	}
	return f.Name + " …"
}

// Labels lists flags in a message.
func Labels(flags []Flag) string {
	var labels []string
	for _, f := range flags {
		labels = append(labels, f.Label())
	}
	return strings.Join(labels, ", ")
}

// isOwnWord reports whether the user has given it, in so many words, among the agent's own flags.
func (f Flag) isOwnWord() bool { return f.Source == Own && !f.Implied && f.Within == "" }

func (f Flag) inForce() bool { return !f.Outranked && !f.Withheld }

// isLimit reports whether it only limits the dials that it would set.
func (f Flag) isLimit() bool { return f.Kept && len(f.Sets) > 0 }

// isTwoSided reports whether it may both restrict and give more, in ways that no dial shows.
func (f Flag) isTwoSided() bool {
	return len(f.Sets) == 0 && f.Effect.Has(Restricts) && f.Effect.Has(Grants|Runs)
}

func (f Flag) isSame(other Flag) bool {
	isUnmoved := len(f.Moves) == 0 && len(other.Moves) == 0
	lacksWords := f.Words == nil || other.Words == nil
	return f.ID == other.ID && (isUnmoved || lacksWords) || f.Words != nil && slices.Equal(f.Words, other.Words)
}

func (f Flag) isAmong(flags []Flag) bool { return slices.ContainsFunc(flags, f.isSame) }

func withID(flags []Flag, id string) (Flag, bool) {
	if i := slices.IndexFunc(flags, func(f Flag) bool { return f.ID == id }); i >= 0 {
		return flags[i], true
	}
	return Flag{}, false
}

func only(flags []Flag, wanted func(Flag) bool) []Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return !wanted(f) })
}

// sorted puts the most particular flag last. Within one source, what is said outright beats
// what is implied, and otherwise the later word stands.
func sorted(flags []Flag) []Flag {
	rank := func(f Flag) int {
		source := f.Source
		if f.Kept {
			source = Carried
		}
		rank := 2 * slices.Index(precedence, source)
		if !f.Implied || f.Effect.Has(Caps) {
			rank++
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(flags), func(a, b Flag) int { return cmp.Compare(rank(a), rank(b)) })
}
