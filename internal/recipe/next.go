package recipe

import "slices"

// Way is how a start relates to the last one.
type Way int

// The ways.
const (
	// Same is the agent's own session. What is remembered is what was on screen.
	Same Way = iota
	// Fresh is a new session, which remembers nothing.
	Fresh
	// Foreign is a session that the agent has not run.
	Foreign
	// Elsewhere is a fork, or a move to another machine. The last recipe is that of the original,
	// and what is remembered is what that had.
	Elsewhere
	// Imported is Foreign for a session from an archive. The last recipe is from Portable.Import.
	Imported
)

// Inputs are what the sources, and the command, ask of a start.
type Inputs struct {
	Panel Panel
	// Flags are those of every source that this start reads, the agent's own included.
	Flags []Flag
	// Config and Dir are the config file and the project folder that it reads.
	Config, Dir string

	// The rest is what the command itself has named: the agent's own flags, the config file,
	// and the keys that it has a variable for.
	NamesOwn, NamesConfig bool
	NamesKeys             []Key
}

// Next returns the recipe for a start. It fails only for a restriction that can neither come
// along to a new place nor be left behind.
func Next(last Recipe, asked Inputs, remembered Settings, way Way) (Recipe, error) {
	flags, err := gather(last, asked, way)
	if err != nil {
		return Recipe{}, err
	}
	c := choice{weighing: asked.Panel.weigh(flags), last: last, asked: asked, remembered: remembered}
	rules := map[Way]func(Dial) setting{
		Same: c.same, Fresh: c.launched, Foreign: c.foreign, Imported: c.foreign, Elsewhere: c.elsewhere,
	}
	return c.recipe(last.Serial+1, asked.Config, rules[way]), nil
}

// setting is one dial's value. It is empty if that is left to the program.
type setting struct {
	value  string
	origin Origin
}

// choice has a method for each Way, which gives one dial its setting.
type choice struct {
	*weighing
	last       Recipe
	asked      Inputs
	remembered Settings
}

func (c choice) recipe(serial int, config string, rule func(Dial) setting) Recipe {
	r := Recipe{Serial: serial, Config: config, Flags: c.flags, Launch: c.launch, MustAsk: c.mustAsk()}
	r.Settings, r.Origins = Settings{}, map[Dial]Origin{}
	for _, dial := range c.Usual.With(c.launch, c.remembered).Dials() {
		if chosen := rule(dial); chosen.value != "" {
			r.Settings[dial], r.Origins[dial] = chosen.value, chosen.origin
		}
	}
	return r
}

func (c choice) launched(dial Dial) setting { return setting{c.launch[dial], c.setBy[dial].Origin} }

// overriding is launched for a session that would otherwise go on with a value of its own.
func (c choice) overriding(dial Dial) setting {
	launched := c.launched(dial)
	// A program may ignore what a project grants itself, and would not ignore a flag.
	isProjectsGrant := launched.origin.Source == Project && c.Exceeds(dial, launched.value, "")
	if c.isScaled(dial) && (launched.value == "" || isProjectsGrant) {
		return setting{c.Usual[dial], Origin{Source: Default}}
	}
	return launched
}

// recalled returns what is remembered, from a source unless the launch settings agree with it.
func (c choice) recalled(dial Dial, source Source) setting {
	switch value := c.remembered[dial]; {
	case value == "":
		return setting{}
	case c.Agrees(dial, c.launch[dial], value):
		return c.launched(dial)
	case c.Agrees(dial, c.last.Settings[dial], value) && c.last.Settings[dial] != c.last.Launch[dial]:
		return setting{c.last.Settings[dial], c.last.Origins[dial]}
	default:
		return setting{value, Origin{Source: source}}
	}
}

// stricter returns the launch's setting or the remembered one, whichever permits less.
func (c choice) stricter(dial Dial, source Source) setting {
	launched := c.overriding(dial)
	if value := c.Stricter(dial, launched.value, c.remembered[dial]); value != launched.value {
		return setting{value, Origin{Source: source}}
	}
	return launched
}

// stricterOrDefault is stricter, but keeps a value that the program would choose by itself.
func (c choice) stricterOrDefault(dial Dial, source Source) setting {
	if value := c.remembered[dial]; c.launch[dial] == "" && value == c.ByDefault[dial] {
		return setting{value, Origin{Source: Default}}
	}
	return c.stricter(dial, source)
}

func (c choice) same(dial Dial) setting {
	now, before, by := c.launch[dial], c.last.Launch[dial], c.setBy[dial]
	isNewCap := c.mustAsk() && !c.last.MustAsk
	switch {
	case c.asked.NamesOwn && by.Source == Own:
		return c.launched(dial)
	case c.last.Launch == nil:
		return c.foreign(dial)
	case isNewCap && c.remembered[dial] != "" && c.remembered[dial] == c.Unasked[dial]:
		return c.overriding(dial)
	case now == before:
		return c.recalled(dial, Screen)
	case !c.isScaled(dial):
		return c.changedPreference(dial)
	case c.Exceeds(dial, now, before) || now != "" && !by.Implied && !by.isAmong(c.last.Flags):
		return c.overriding(dial)
	}
	// Taking a grant away must not undo a stricter choice on screen.
	return c.stricter(dial, Screen)
}

// changedPreference is for a model or an effort whose launch setting has changed. A program's own
// config only holds its default for new sessions, which any other session may rewrite.
func (c choice) changedPreference(dial Dial) setting {
	wasGivenByCA := slices.ContainsFunc(c.last.Flags, func(f Flag) bool { return f.Sets[dial] != "" && isGivenByCA(f) })
	if wasGivenByCA || isGivenByCA(c.setBy[dial]) {
		return c.launched(dial)
	}
	if before := c.last.Settings[dial]; c.Agrees(dial, before, c.remembered[dial]) {
		return setting{before, Origin{Source: Screen}}
	}
	return c.recalled(dial, Screen)
}

// isGivenByCA is false for what the program finds in its own files and variables.
func isGivenByCA(f Flag) bool {
	return f.Source != "" && f.Source != ProgramConfig && f.Source != Project
}

func (c choice) foreign(dial Dial) setting {
	switch {
	case c.remembered[dial] == "":
		return c.launched(dial)
	case c.isScaled(dial):
		return c.stricterOrDefault(dial, Session)
	case isGivenByCA(c.setBy[dial]):
		return c.launched(dial)
	}
	return c.recalled(dial, Session)
}

func (c choice) elsewhere(dial Dial) setting {
	switch {
	case c.remembered[dial] == "" || c.remembered[dial] == c.launch[dial]:
		return c.launched(dial)
	case c.isScaled(dial):
		return c.stricterOrDefault(dial, Carried)
	}
	return c.recalled(dial, Carried)
}
