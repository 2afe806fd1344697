package configs

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"ca/internal/files"
	"ca/internal/program/registry"
)

// Edit is a config file's content before and after a change. Before is nil
// for a file that does not exist.
type Edit struct {
	Path          string
	Before, After []byte
}

// mover gives a path's new place, or false if it stays.
type mover = func(path string) (string, bool)

// Repoint returns the edits that move the base and the agents' folders. inFlag moves the paths
// in a flag's word. Comments and layout are kept. It writes nothing, and its warnings name
// variables that would override the result.
func (c *Config) Repoint(move mover, inFlag func(string) string) (edits []Edit, warnings []string, err error) {
	tomlText, err := readEditable(c.Path)
	if err != nil {
		return nil, nil, err
	}
	legacyText, err := readEditable(c.legacyPath)
	if err != nil {
		return nil, nil, err
	}
	tomlText.text, err = c.repointAgents(tomlText.text, move, inFlag)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range registry.Kinds() {
		warning, err := c.repointBase(kind, move, &tomlText, &legacyText)
		if err != nil {
			return nil, nil, err
		}
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	for _, e := range []editable{tomlText, legacyText} {
		if e.text != files.Text(e.before) {
			edits = append(edits, e.edit())
		}
	}
	return edits, warnings, nil
}

// repointAgents changes each dir in config.toml, and the words of every args.
func (c *Config) repointAgents(text string, move mover, inFlag func(string) string) (_ string, err error) {
	lists := []func(*file) []string{func(f *file) []string { return f.Args }}
	for name := range c.file.Programs {
		lists = append(lists, func(f *file) []string { return f.Programs[name].Args })
	}
	for _, name := range c.Agents() {
		if to, moves := move(c.Dir(name)); moves && err == nil {
			text, err = c.replaceValue(text, to, func(f *file) *string { return f.Agents[name].Dir })
		}
		lists = append(lists, func(f *file) []string { return f.Agents[name].Args })
	}
	for _, list := range lists {
		for i, word := range list(&c.file) {
			if moved := inFlag(word); moved != word && err == nil {
				text, err = c.replaceValue(text, moved, func(f *file) *string { return &list(f)[i] })
			}
		}
	}
	return text, err
}

// repointBase edits whichever file gives a program's workspace base.
func (c *Config) repointBase(kind Program, move mover, tomlText, legacyText *editable) (warning string, _ error) {
	k := keyNamed(keyOf(kind, baseKey))
	// The files are judged without the environment, which cron does not share.
	stored, err := Load(c.env.Without(k.variables()...))
	if err != nil {
		return "", err
	}
	to, storedMoves := move(stored.value(k.name))
	base := c.settings[k.name]
	if inEffect, moves := move(base.Value); base.layer == fromEnv && (moves || storedMoves && base.Value != to) {
		if moves {
			to, storedMoves = inEffect, true
		}
		warning = fmt.Sprintf("%s is set to %s and overrides the config; unset it, or set it to %s", base.Source, base.Value, to)
	}
	switch layer := stored.settings[k.name].layer; {
	case !storedMoves:
	case layer == fromFile:
		field := func(f *file) *string { return cmp.Or(f.of(kind).WorkspaceBase, f.WorkspaceBase) }
		tomlText.text, err = c.replaceValue(tomlText.text, to, field)
	case layer == fromLegacy:
		legacyText.text, err = stored.replaceLegacyBase(legacyText.text, to, k.legacy)
	case kind == registry.Default:
		tomlText.text = baseKey + " = " + tomlString(to) + "\n" + tomlText.text
	case warning == "" && files.Exists(to):
		warning = fmt.Sprintf("new %s-agent agents would still be made in %s; set %s = %s under [programs.%[1]s]",
			kind, base.Value, baseKey, tomlString(to))
	}
	return warning, err
}

type editable struct {
	path, text string
	before     []byte
}

func readEditable(path string) (editable, error) {
	data, err := files.Read(path, maxSize)
	if files.Missing(err) {
		err = nil
	}
	return editable{path, files.Text(data), data}, err
}

func (e editable) edit() Edit {
	const bom = "\ufeff"
	if bytes.HasPrefix(e.before, []byte(bom)) {
		e.text = bom + e.text
	}
	return Edit{e.path, e.before, []byte(e.text)}
}

// keepHome writes path from ~ or $HOME if the old value was written that way.
func (c *Config) keepHome(old, path string) (mark, rest string) {
	if rest, ok := strings.CutPrefix(path, c.Home+"/"); ok {
		for _, mark := range homeMarks {
			if strings.HasPrefix(old, mark+"/") {
				return mark, "/" + rest
			}
		}
	}
	return "", path
}

func tomlString(value string) string {
	line, _ := toml.Marshal(map[string]string{"v": value})
	return strings.TrimSpace(strings.TrimPrefix(string(line), "v ="))
}

// replaceValue changes one string in config.toml. The decoder does not tell
// where values are, so each string is tried, and the one is kept whose
// replacement changes that field and nothing else.
func (c *Config) replaceValue(text, path string, field func(*file) *string) (string, error) {
	want, err := parseFile(text)
	if err != nil {
		return "", err
	}
	old := *field(&want)
	mark, rest := c.keepHome(old, path)
	*field(&want) = mark + rest
	value := regexp.MustCompile(`^[=\[,\n]\s*((?s:""".*?"""|'''.*?''')|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')`)
	for i := range len(text) {
		if !strings.ContainsAny(text[i:i+1], "=[,\n") {
			continue
		}
		m := value.FindStringSubmatchIndex(text[i:])
		if m == nil {
			continue
		}
		literal := tomlString(mark + rest)
		if text[i+m[2]] == '\'' && !strings.ContainsAny(rest, "'\n") {
			literal = "'" + mark + rest + "'"
		}
		edited := text[:i+m[2]] + literal + text[i+m[3]:]
		if parsesAs(edited, want) {
			return edited, nil
		}
	}
	return "", fmt.Errorf("cannot find %q in %s; write it as a plain string and try again", old, c.Path)
}

func (c *Config) replaceLegacyBase(text, path string, names []string) (string, error) {
	old, err := parseLegacy(c.legacyPath, text, c.env)
	if err != nil {
		return "", err
	}
	a := old.values[names[max(slices.IndexFunc(names, func(name string) bool { return old.values[name].value != "" }), 0)]]
	mark, rest := c.keepHome(strings.TrimLeft(text[a.from:a.to], `"'`), path)
	if mark == "~" {
		// A shell expands no tilde between quotes.
		mark = "$HOME"
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(rest)
	return text[:a.from] + `"` + mark + quoted + `"` + text[a.to:], nil
}
