package journal

import (
	"bytes"
	"encoding/json"

	"ca/internal/files"
)

// Renames are the journal's Rename entries, oldest first.
type Renames []Entry

// Renames parses only the lines that may be one.
func (j Journal) Renames() (all Renames) {
	for _, path := range []string{j.earlier(), j.path} {
		data, _ := files.Read(path, 2*j.maxSize)
		for line := range bytes.Lines(data) {
			if !bytes.Contains(line, []byte(`"kind":"`+Rename)) {
				continue
			}
			if e := (Entry{}); json.Unmarshal(line, &e) == nil && e.Kind == Rename {
				all = append(all, e)
			}
		}
	}
	return all
}

// AgentOf returns the name that an entry's agent has now.
func (all Renames) AgentOf(e Entry) string {
	name := e.Agent
	for _, rename := range all {
		if rename.Previous == name && !rename.Time.Before(e.Time) {
			name = rename.Agent
		}
	}
	return name
}
