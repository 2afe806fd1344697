package configs

import (
	"slices"

	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/recipe"
)

// The flags that the settings give an agent. They are only listed here, each with its source.
// The recipe decides between those that disagree.

// Flags returns the flags that the global keys or their variables give, and those of the agent's table.
func (c *Config) Flags(name string, p program.Program, at program.Surroundings) []recipe.Flag {
	own, table, argsKey := c.file.Agents[name], recipe.Origin{Source: recipe.Table, From: c.Path}, keyOf(p.Kind, "args")
	var all []recipe.Flag
	add := func(key string, origin recipe.Origin, flags []recipe.Flag) {
		for _, f := range recipe.From(origin, flags) {
			f.Key, f.OneOff = recipe.Key(key), origin.Source == recipe.Variable || c.env.Get(fileVariable) != ""
			all = append(all, f)
		}
	}
	allowAll := func(isOn bool) []recipe.Flag {
		if isOn {
			return p.Explain([]string{p.Panel.AllowAll}, at)
		}
		return []recipe.Flag{recipe.NoAllowAll()}
	}
	// The shell launcher's installer writes ALLOW_ALL=false, so there it is nobody's choice.
	if c.isOn(allowAllKey) || c.settings[allowAllKey].layer >= fromFile {
		add(allowAllKey, c.originOf(allowAllKey), allowAll(c.isOn(allowAllKey)))
	}
	if own.AllowAll != nil {
		add(allowAllKey, table, allowAll(*own.AllowAll))
	}
	if p.Kind == registry.Default && (c.isOn(remoteKey) || c.settings[remoteKey].layer == fromEnv) {
		add(remoteKey, c.originOf(remoteKey), remoteFlag(p, c.isOn(remoteKey)))
	}
	if p.Kind == registry.Default && own.Remote != nil {
		add(remoteKey, table, remoteFlag(p, *own.Remote))
	}
	add(argsKey, c.originOf(argsKey), p.Explain(c.args[p.Kind], at))
	add(argsKey, table, p.Explain(own.Args, at))
	return all
}

// remoteFlag returns one of two flags, of which the more particular replaces the other.
func remoteFlag(p program.Program, isOn bool) []recipe.Flag {
	words := map[bool]string{true: "--remote", false: "--no-remote"}
	flags := p.Explain([]string{words[isOn]}, program.Surroundings{})
	flags[0].Name, flags[0].Single = words[true], true
	return flags
}

func (c *Config) originOf(key string) recipe.Origin {
	switch s := c.settings[key]; s.layer {
	case fromEnv:
		return recipe.Origin{Source: recipe.Variable, From: s.Source}
	case fromLegacy:
		return recipe.Origin{Source: recipe.Global, From: c.legacyPath}
	}
	return recipe.Origin{Source: recipe.Global, From: c.Path}
}

// NamedKeys returns the keys for which the command has a variable, even an empty one.
func (c *Config) NamedKeys() (named []recipe.Key) {
	for _, k := range keys() {
		if slices.ContainsFunc(k.variables(), func(name string) bool { _, isSet := c.env.Lookup(name); return isSet }) {
			named = append(named, recipe.Key(k.name))
		}
	}
	return named
}

// EnvOrigin returns where the config gives an agent a variable, and false if it does not.
func (c *Config) EnvOrigin(name, variable string) (recipe.Origin, bool) {
	if _, inTable := c.file.Agents[name].Env[variable]; inTable {
		return recipe.Origin{Source: recipe.Table, From: c.Path}, true
	}
	_, isGlobal := c.file.Env[variable]
	return recipe.Origin{Source: recipe.Global, From: c.Path}, isGlobal
}

// MayApprove reports whether an agent's table lets it grant what only a user otherwise may.
func (c *Config) MayApprove(name string) bool {
	may := c.file.Agents[name].MayApprove
	return may != nil && *may
}

// BinOrigin returns where an agent's executable is set.
func (c *Config) BinOrigin(name string, kind Program) recipe.Origin {
	key := keyOf(kind, "bin")
	switch {
	case c.hasOwnBin(name, kind):
		return recipe.Origin{Source: recipe.Table, From: c.Path}
	case c.IsDefault(key):
		return recipe.Origin{Source: recipe.Default}
	}
	return c.originOf(key)
}
