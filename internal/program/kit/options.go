package kit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
)

// Option is what one of a program's flags does.
type Option struct {
	Effect recipe.Effect
	// Sets are the dials that it turns by itself, and Dial is one that it turns to its value.
	Sets recipe.Settings
	Dial recipe.Dial
	// Value matches the values that are known to hold no secret. It is nil for a switch.
	Value Shape
	// Single is true if a second one replaces it, and IsPath if its values are paths that must exist.
	Single, IsPath bool
	// Read, if set, completes the meaning of a flag from its value. It returns the flags that
	// stand for what it has found there.
	Read func(m *recipe.Meaning, values []string, at program.Surroundings) []recipe.Flag
}

// Shape is a kind of value.
type Shape func(value string) bool

const (
	rulePlace   = `(domain:|https?://)[\w.*-]+/?\*?|[\w./*~-]+`
	ruleCommand = `[\w./-]+( [a-z][a-z-]{0,15}){0,2}( -[a-zA-Z]{1,3}| --[a-z-]+)*( /)?[ :]?\*?`
)

var (
	namesPattern = LazyRegexp(`^[\w .,:/*@!-]{0,200}$`)
	// A rule may spell a whole command line out, password and all. So it may hold one path or site,
	// or else a command with at most two subcommands, and then only switches.
	rulePattern = LazyRegexp(`^([\w*-]+(\((` + rulePlace + `|` + ruleCommand + `)\))?[ ,]*)+$`)
	sitePattern = LazyRegexp(`^((https?://)?[\w.*-]+(:\d+)?/?\*?(,|$))+$`)
)

// The shapes. FreeText is never known to be harmless.
var (
	Word     Shape = recipe.IsPlain
	Names    Shape = func(value string) bool { return namesPattern().MatchString(value) }
	Rule     Shape = func(value string) bool { return rulePattern().MatchString(value) }
	Site     Shape = func(value string) bool { return sitePattern().MatchString(value) }
	Path     Shape = func(value string) bool { return value != "" && !ContainsAny(value, "{", "://", "\n") }
	FreeText Shape = func(string) bool { return false }
)

// Options are a program's, by their usual names.
type Options struct {
	Syntax Syntax
	Panel  recipe.Panel
	Known  map[string]Option
}

// With returns a copy that knows one more option.
func (o Options) With(name string, option Option) Options {
	o.Known = maps.Clone(o.Known)
	o.Known[name] = option
	return o
}

// Explain implements program.Launcher's, for a command line that has been taken apart.
func (o Options) Explain(flags Flags, at program.Surroundings) (all []recipe.Flag) {
	for _, words := range flags {
		name, values := o.Syntax.usual(words)
		option, isKnown := o.Known[name]
		meaning, implied := recipe.Meaning{Name: name, Effect: recipe.Unknown}, []recipe.Flag(nil)
		if isKnown {
			meaning, implied = option.explain(name, values, at)
		}
		meaning.Effect |= o.Panel.EffectOf(meaning.Sets)
		flag := recipe.NewFlag(words, values, meaning)
		for i := range implied {
			implied[i].Within = flag.ID
		}
		all = append(append(all, flag), implied...)
	}
	return all
}

func (o Option) explain(name string, values []string, at program.Surroundings) (m recipe.Meaning, implied []recipe.Flag) {
	m = recipe.Meaning{Name: name, Single: o.Single, Effect: o.Effect, Sets: o.Sets, Harmless: o.Value == nil && len(values) == 0}
	if o.Value != nil && len(values) > 0 {
		m.Harmless = !slices.ContainsFunc(values, func(value string) bool { return !o.Value(value) })
	}
	if o.Dial != "" && len(values) > 0 && values[0] != "" {
		m.Sets = recipe.Settings{o.Dial: values[0]}
	}
	for _, value := range values {
		if o.IsPath && Path(value) {
			m.Needs = append(m.Needs, files.Resolve(strings.TrimPrefix(value, "@"), at.Dir, at.Env.Get("HOME")))
		}
	}
	if o.Read != nil && len(values) > 0 {
		implied = o.Read(&m, values, at)
	}
	return m, implied
}

// Imply returns a flag for each value that a setting has in a file or a variable. An empty value gives none.
func (o Options) Imply(name string, values ...string) (flags []recipe.Flag) {
	for _, value := range values {
		if value != "" {
			flags = append(flags, o.ImplyWords(name, value)...)
		}
	}
	return flags
}

// ImplyWords returns the implied flag that has the words.
func (o Options) ImplyWords(words ...string) []recipe.Flag {
	flags := o.Explain(Flags{words}, program.Surroundings{})
	for i := range flags {
		flags[i].Implied = true
	}
	return flags
}

// FromProgram gives flags the origin of one of a program's own files or variables.
func FromProgram(place string, flags []recipe.Flag) []recipe.Flag {
	return recipe.From(recipe.Origin{Source: recipe.ProgramConfig, From: place}, flags)
}

// FromProject gives flags the origin of a program's files in a folder.
func FromProject(dir string, flags []recipe.Flag) []recipe.Flag {
	return recipe.From(recipe.Origin{Source: recipe.Project, From: dir}, flags)
}

// ReadConfig returns the text of one of a program's config files, or "" if it cannot be read.
func ReadConfig(path string) string {
	data, _ := files.Read(path, 8<<20)
	return files.Text(data)
}

// Asking works out which settings a start has to ask for by flags of ca's own.
type Asking struct {
	// Unsaid and Implied are the recipe's. Remembered is nil for a session that has no history.
	Unsaid, Implied, Remembered recipe.Settings
}

// AskingFor returns that of a launch.
func AskingFor(l program.Launch, sessions program.Sessions) Asking {
	a := Asking{Unsaid: l.Recipe.Unsaid(), Implied: l.Recipe.Implied()}
	if sessions.Size(l.Session) > 0 {
		a.Remembered = sessions.Remembered(l.Session, program.Ever)
	}
	return a
}

// Unless returns the value to ask for, or "" if the program would come to it by itself: from its
// session and from its config alike, or else from the default that is given.
func (a Asking) Unless(dial recipe.Dial, byDefault string) string {
	value := a.Unsaid[dial]
	if value == cmp.Or(a.Remembered[dial], a.Implied[dial], byDefault) && value == cmp.Or(a.Implied[dial], value) {
		return ""
	}
	return value
}

// Always is Unless for a dial that a session cannot be trusted to restore.
func (a Asking) Always(dial recipe.Dial) string {
	if a.Remembered != nil {
		return a.Unsaid[dial]
	}
	return a.Unless(dial, "")
}

// WithValue returns a flag's words, or none if the value is empty.
func WithValue(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}
