// Package configs works out ca's settings from flags, the environment,
// config.toml, the shell launcher's config and defaults, in that order.
package configs

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program/registry"
)

// Example is a config.toml in which every key is explained and commented out.
//
//go:embed example.toml
var Example string

// maxSize is the largest config file that is read.
const maxSize = 1 << 20

// Config is the settings in effect. Its paths are absolute.
type Config struct {
	// Path is config.toml, which need not exist.
	Path string
	// Home is the user's, and the next two are Copilot's and ca's folders.
	Home, CopilotHome, StateDir string

	WorkspaceBase, DirPrefix, TmuxSocket string
	SessionWarnMB, MemoryWarnMB          int
	// Warnings name the lines of the shell launcher's config that were skipped.
	Warnings []string

	env        environ.List
	legacyPath string
	file       file
	// homes are the programs' data folders, and args the words of their args keys.
	homes map[Program]string
	args  map[Program][]string
	// wasNamed is true if an earlier command named the file, for the agent that these settings are For.
	wasNamed bool
	settings map[string]Setting
}

// Setting is one value, and where it came from.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`

	layer layer
}

// layer is a source of settings. A higher one wins.
type layer int

const (
	fromDefault layer = iota
	fromLegacy
	fromFile
	fromEnv
)

// Load reads the settings. Command-line flags are given as entries of env.
func Load(env []string) (*Config, error) {
	c := &Config{env: env, settings: map[string]Setting{}, homes: map[Program]string{}, args: map[Program][]string{}}
	if err := c.locate(); err != nil {
		return nil, err
	}
	var err error
	c.file, err = readFile(c.Path, c.env.Get(fileVariable) != "")
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.checkPrograms(), c.checkMachines()); err != nil {
		return nil, err
	}
	old, err := readLegacy(c.legacyPath, c.env)
	if err != nil {
		return nil, err
	}
	c.Warnings = old.warnings
	inFile := c.file.values()
	for _, k := range keys() {
		s, err := c.pick(k, inFile, old)
		if err == nil {
			s.Value, err = k.check(c, s.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s (from %s): %w", k.name, s.Source, err)
		}
		c.settings[k.name] = s
	}
	c.DirPrefix, c.TmuxSocket = c.value("dir_prefix"), c.value("tmux_socket")
	c.SessionWarnMB, _ = strconv.Atoi(c.value("session_warn_mb"))
	c.MemoryWarnMB, _ = strconv.Atoi(c.value("memory_warn_mb"))
	c.adaptDefaults()
	c.WorkspaceBase = c.value(baseKey)
	return c, c.checkAgents()
}

// value returns a setting in its plain form.
func (c *Config) value(key string) string { return c.settings[key].Value }

func (c *Config) isOn(key string) bool { return c.value(key) == "true" }

func (c *Config) locate() error {
	c.Home = c.env.Get("HOME")
	if !filepath.IsAbs(c.Home) {
		return errors.New("HOME is not set; set it to your home folder")
	}
	// The XDG specification says to ignore a relative path.
	xdg := func(name, fallback string) string {
		if dir := c.env.Get(name); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(c.Home, fallback)
	}
	chosen := func(name, fallback string) string {
		if path := c.env.Get(name); path != "" {
			if abs, err := filepath.Abs(c.expand(path)); err == nil {
				c.env = c.env.With(name + "=" + abs)
				return abs
			}
		}
		return fallback
	}
	configHome := xdg("XDG_CONFIG_HOME", ".config")
	c.Path = chosen(fileVariable, filepath.Join(configHome, "ca", "config.toml"))
	c.legacyPath = filepath.Join(configHome, "remote-agent-stack", "config")
	for _, kind := range registry.Kinds() {
		p := registry.Open(kind, "")
		c.homes[kind] = chosen(p.DataVariable, filepath.Clean(p.DataDirOf(c.env.Only("HOME"))))
	}
	c.CopilotHome = c.HomeOf(registry.Default)
	c.StateDir = filepath.Join(xdg("XDG_STATE_HOME", ".local/state"), "ca")
	return nil
}

// pick returns the value of a key from the highest layer that sets it.
func (c *Config) pick(k key, inFile map[string]string, old legacy) (Setting, error) {
	for _, name := range k.variables() {
		if value, set := c.env.Lookup(name); set && (value != "" || k.mayBeEmpty) {
			return Setting{k.name, value, "$" + name, fromEnv}, nil
		}
	}
	if value, set := inFile[k.name]; set {
		return Setting{k.name, value, c.Path, fromFile}, nil
	}
	for _, name := range k.legacy {
		a, set := old.values[name]
		s := Setting{k.name, a.value, fmt.Sprintf("%s line %d", c.legacyPath, a.line), fromLegacy}
		if a.err != nil || set && (a.value != "" || k.mayBeEmpty) {
			return s, a.err
		}
	}
	return Setting{k.name, k.fallback(c), "default", fromDefault}, nil
}

// expand replaces a leading ~ or $HOME.
func (c *Config) expand(path string) string {
	for _, mark := range homeMarks {
		if rest, ok := strings.CutPrefix(path, mark); ok && (rest == "" || rest[0] == '/') {
			return c.Home + rest
		}
	}
	return path
}

var homeMarks = []string{"~", "$HOME", "${HOME}"}

// absolute refuses a relative path, which would depend on where ca is run.
func (c *Config) absolute(path string) (string, error) {
	path = c.expand(strings.TrimSpace(path))
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q is not an absolute path; start it with / or ~/", path)
	}
	return filepath.Clean(path), nil
}

func (c *Config) defaultBase(kind Program) string {
	folder := string(kind) + "-workspace"
	old := filepath.Join(c.Home, "Library/CloudStorage/Dropbox", folder)
	// A folder that refuses or stalls is still there.
	if err := files.CheckDir(old); !files.Missing(err) {
		return old
	}
	return filepath.Join(c.Home, folder)
}

// IsDefault reports whether nothing sets the key.
func (c *Config) IsDefault(key string) bool { return c.settings[key].layer == fromDefault }

// Environ returns the environment that the settings were read from.
func (c *Config) Environ() []string { return c.env }

func placeVariables() []string {
	names := []string{"HOME", fileVariable}
	for _, kind := range registry.Kinds() {
		names = append(names, registry.Open(kind, "").DataVariable)
	}
	return append(names, "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TMUX_TMPDIR")
}

// Relocated returns env changed so that it leads to the settings that the
// Locators came from, and to no others. An agent's environment may have any of
// ca's variables for reasons of its own.
func Relocated(env, locators []string) []string {
	names := slices.Concat(placeVariables(), settingVariables(true), settingVariables(false))
	return environ.List(env).Without(append(names, namedVariable)...).With(locators...)
}

// Locators returns the variables that another run of ca needs in order to
// arrive at these settings. They are paths and switches, not secrets.
func (c *Config) Locators() []string {
	kept := c.env.Only(placeVariables()...)
	for _, k := range keys() {
		if s := c.settings[k.name]; s.layer == fromEnv {
			kept = append(kept, s.Source[1:]+"="+c.env.Get(s.Source[1:]))
		}
	}
	return kept
}

// Settings lists every setting. The values of variables are left out.
func (c *Config) Settings() []Setting {
	var list []Setting
	for _, k := range keys() {
		list = append(list, c.settings[k.name])
	}
	add := func(key, value string) { list = append(list, Setting{key, value, c.Path, fromFile}) }
	c.file.list("", add)
	for _, m := range c.Machines() {
		m.list(add)
	}
	for _, name := range c.Agents() {
		c.file.Agents[name].list("agents."+name+".", add)
	}
	return list
}
