package configs

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"ca/internal/files"
)

// Edits of one agent's table in config.toml. They read the file as it is now, keep its
// comments and layout, and write nothing. Each returns nil if there is nothing to change.

// RenameTable gives an agent's table another name.
func (c *Config) RenameTable(from, to string) (*Edit, error) {
	return c.editTable(from, func(text string, want file) (string, error) {
		if want.has(to) {
			return "", fmt.Errorf("%s has both [agents.%s] and [agents.%s]; remove one, and try again", c.Path, from, to)
		}
		want.Agents[to] = want.Agents[from]
		delete(want.Agents, from)
		// The decoder does not tell where keys are, so each place that looks like one is
		// tried. The last comes first, which leaves the others where they are.
		key := regexp.MustCompile(`(?m)(?:^|[\s.{,])["']?(` + regexp.QuoteMeta(from) + `)["']?[ \t]*[.=\]]`)
		edited := text
		for _, at := range slices.Backward(everyMatch(key, text)) {
			if got, err := parseFile(text[:at] + to + text[at+len(from):]); err == nil && got.has(to) {
				edited = edited[:at] + to + edited[at+len(from):]
			}
		}
		if !parsesAs(edited, want) {
			return "", fmt.Errorf("cannot rename [agents.%s] in %s; write its name as a plain key, and try again", from, c.Path)
		}
		return edited, nil
	})
}

// everyMatch returns where a pattern's group begins, in matches that may overlap.
func everyMatch(pattern *regexp.Regexp, text string) (places []int) {
	for from := 0; ; {
		m := pattern.FindStringSubmatchIndex(text[from:])
		if m == nil {
			return places
		}
		places, from = append(places, from+m[2]), from+m[3]
	}
}

// CopyTable adds a table for one agent with another's settings, but for its folder.
func (c *Config) CopyTable(from, to string) (*Edit, error) {
	return c.editTable(from, func(text string, want file) (string, error) {
		copied := agentFile{common: want.Agents[from].common, MayApprove: want.Agents[from].MayApprove}
		if want.has(to) || reflect.DeepEqual(copied, agentFile{}) {
			return text, nil
		}
		var table strings.Builder
		encoder := toml.NewEncoder(&table)
		encoder.Indent = ""
		err := encoder.Encode(map[string]map[string]agentFile{"agents": {to: copied}})
		added := "\n# Copied from " + from + " by `ca fork`.\n" + strings.TrimPrefix(table.String(), "[agents]\n")
		if !strings.HasSuffix(text, "\n") {
			added = "\n" + added
		}
		if strings.Contains(text, "\r\n") {
			added = strings.ReplaceAll(added, "\n", "\r\n")
		}
		// The decoder would let a table be added to one that is written inline. TOML does not.
		isInline := regexp.MustCompile(`(?mi)^[ \t]*["']?agents["']?[ \t]*=`).MatchString(text)
		want.Agents[to] = copied
		if err != nil || isInline || !parsesAs(text+added, want) {
			return "", fmt.Errorf("cannot add [agents.%s] to %s", to, c.Path)
		}
		return text + added, nil
	})
}

// SetDir changes an agent's dir, if its table gives one.
func (c *Config) SetDir(name, dir string) (*Edit, error) {
	return c.editTable(name, func(text string, f file) (string, error) {
		if f.Agents[name].Dir == nil {
			return text, nil
		}
		return c.replaceValue(text, dir, func(f *file) *string { return f.Agents[name].Dir })
	})
}

func (c *Config) editTable(name string, change func(text string, parsed file) (string, error)) (*Edit, error) {
	e, err := readEditable(c.Path)
	if err != nil {
		return nil, err
	}
	parsed, err := parseFile(e.text)
	if err != nil || !parsed.has(name) {
		return nil, err
	}
	e.text, err = change(e.text, parsed)
	if err != nil || e.text == files.Text(e.before) {
		return nil, err
	}
	edit := e.edit()
	return &edit, nil
}

func (f file) has(agent string) bool {
	_, hasTable := f.Agents[agent]
	return hasTable
}

func parsesAs(text string, want file) bool {
	got, err := parseFile(text)
	return err == nil && reflect.DeepEqual(got, want)
}
