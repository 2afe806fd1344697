package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/copilot"
	"ca/internal/program/registry"
	"ca/internal/state"
)

// Which program a new agent runs, and each program's own settings.

// Program names one: "copilot", "claude" or "codex".
type Program = program.Kind

// programFile is a [programs.<name>] table.
type programFile struct {
	Bin           *string  `toml:"bin"`
	Args          []string `toml:"args"`
	WorkspaceBase *string  `toml:"workspace_base"`
}

// of returns a program's table, whichever capitals its name has.
func (f file) of(kind Program) programFile {
	for name, table := range f.Programs {
		if parsed, _ := registry.ParseKind(name); parsed == kind {
			return table
		}
	}
	return programFile{}
}

// keyOf returns the name of a program's bin, args or workspace_base. Copilot's are those of
// the first release.
func keyOf(kind Program, field string) string {
	switch {
	case kind != registry.Default:
		return "programs." + string(kind) + "." + field
	case field == "bin":
		return "copilot_bin"
	}
	return field
}

func launcherNames(kind Program, suffix string) []string {
	return []string{strings.ToUpper(string(kind)) + "_" + suffix}
}

func binKey(kind Program) key {
	return key{
		name: keyOf(kind, "bin"), of: kind, legacy: launcherNames(kind, "BIN"),
		fallback: always(string(kind)), check: (*Config).nameOrPath,
	}
}

// argsKey also keeps the words of its value, so that they are split only once.
func argsKey(kind Program) key {
	check := func(c *Config, value string) (_ string, err error) {
		if value == "" {
			return value, nil
		}
		c.args[kind], err = shell.Fields(value, c.env.Get)
		if err != nil {
			return "", fmt.Errorf("%w; quote the words as for a shell", err)
		}
		return value, checkArgs(kind, c.args[kind])
	}
	return key{name: keyOf(kind, "args"), of: kind, fallback: always(""), check: check}
}

// launcherBaseKey is for a program other than the default one, whose base is every agent's.
func launcherBaseKey(kind Program) key {
	return key{
		name: keyOf(kind, baseKey), of: kind, legacy: launcherNames(kind, "WORKSPACE_BASE"),
		fallback: baseOf(kind), check: (*Config).absolute,
	}
}

// checkArgs is lenient for Copilot, since a config that was stored must still open.
func checkArgs(kind Program, args []string) error {
	if kind == registry.Default {
		return copilot.CheckExtra(args)
	}
	return registry.Open(kind, "").CheckFlags(args)
}

func (c *Config) checkPrograms() error {
	for name, table := range c.file.Programs {
		kind, err := registry.ParseKind(name)
		if err == nil && kind == registry.Default && table.WorkspaceBase != nil {
			err = errors.New("move " + baseKey + " above the first [table]")
		}
		if err != nil {
			return fmt.Errorf("%s [programs.%s]: %w", c.Path, name, err)
		}
	}
	return nil
}

// uses reports whether there is any sign that the user has a program.
func (c *Config) uses(kind Program) bool {
	return !c.IsDefault(keyOf(kind, "bin")) || c.isInstalled(kind) ||
		// cron's PATH may lack a program that has been used for years.
		files.Exists(registry.Open(kind, c.HomeOf(kind)).Sessions().Dir())
}

func (c *Config) isInstalled(kind Program) bool {
	bins := []string{c.value(keyOf(kind, "bin")), registry.Open(kind, "").OffPath(c.env)}
	return slices.ContainsFunc(bins, func(bin string) bool {
		_, found := files.Executable(bin, c.env.Get("PATH"))
		return found
	})
}

// adaptDefaults is for a user who has no Copilot.
func (c *Config) adaptDefaults() {
	change := func(key, value string) { c.settings[key] = Setting{key, value, "default", fromDefault} }
	if c.IsDefault(programKey) && !c.uses(registry.Default) {
		if i := slices.IndexFunc(registry.Kinds(), c.uses); i >= 0 {
			change(programKey, string(registry.Kinds()[i]))
		}
	}
	// Once the neutral base has been made, it stays the base even when Copilot is installed.
	neutral := filepath.Join(c.Home, "agent-workspace")
	lacksBase := c.IsDefault(baseKey) && files.Missing(files.CheckDir(c.value(baseKey)))
	if lacksBase && (c.program() != registry.Default || c.hasUsed(neutral)) {
		change(baseKey, neutral)
	}
}

// program returns the one that a new agent runs, unless its table names another.
func (c *Config) program() Program { return Program(c.value(programKey)) }

// hasUsed tells a base of ca's own making from one that only the shell launcher has had.
func (c *Config) hasUsed(base string) bool {
	made, _ := files.Names(base)
	recorded, _ := state.Dir(c.StateDir).Names()
	return slices.ContainsFunc(recorded, func(name string) bool { return slices.Contains(made, c.DirPrefix+name) })
}

// ProgramOf returns the program for an agent that has never run, and whether its own table
// chose that.
func (c *Config) ProgramOf(name string) (kind Program, isOwn bool) {
	if own := c.file.Agents[name].Program; own != nil {
		kind, _ = registry.ParseKind(*own)
		return kind, true
	}
	return c.program(), false
}

// HomeOf returns a program's data folder.
func (c *Config) HomeOf(kind Program) string { return c.homes[kind] }

// LauncherBase returns the folder in which the shell launcher keeps the workspaces of the
// agents named <program>-<name>. It is "" for Copilot, whose agents have plain names.
func (c *Config) LauncherBase(kind Program) string {
	if kind == registry.Default {
		return ""
	}
	return c.value(keyOf(kind, baseKey))
}

// Concerns reports whether a setting is of any interest, which those of a program that the
// user does not have are not.
func (c *Config) Concerns(s Setting) bool {
	kind := keyNamed(s.Key).of
	return s.layer != fromDefault || kind == "" || kind == c.program() || c.uses(kind)
}

// ProgramHome is a program, with what messages call it and its data folder.
type ProgramHome struct {
	Program Program `json:"program"`
	Name    string  `json:"name"`
	Home    string  `json:"home"`
}

// Programs returns the default program, and the others that the user has.
func (c *Config) Programs() (all []ProgramHome) {
	for _, kind := range registry.Kinds() {
		if kind == c.program() || c.uses(kind) {
			all = append(all, ProgramHome{kind, registry.Open(kind, "").Name, c.HomeOf(kind)})
		}
	}
	return all
}

// IsDefaultBase reports whether a folder is a workspace base that nothing has set, and so may
// be made. One that was set and is missing may be on a drive that is not mounted.
func (c *Config) IsDefaultBase(dir string) bool {
	return slices.ContainsFunc(registry.Kinds(), func(kind Program) bool {
		base := c.settings[keyOf(kind, baseKey)]
		return base.Value == dir && base.layer == fromDefault
	})
}
