// Package state keeps ca's own files: a record, a run file and a lock for
// each agent.
package state

import (
	"encoding/json"
	"fmt"
	"strings"

	"ca/internal/files"
)

// Dir is the state folder, $XDG_STATE_HOME/ca.
type Dir string

// version is the format of every file here. Fields may be added within it.
const version = 1

const maxSize = 8 << 20

// header is embedded in every stored value.
type header struct {
	Version int `json:"version"`
}

func (h *header) stamp() *int { return &h.Version }

type stored interface{ stamp() *int }

// load leaves value alone if the file is missing.
func load(path string, value stored) error {
	data, err := files.Read(path, maxSize)
	if files.Missing(err) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	switch {
	case *value.stamp() > version:
		return fmt.Errorf("%s was written by a newer ca (format %d); upgrade ca", path, *value.stamp())
	case err != nil:
		return fmt.Errorf("cannot read %s: %w; mend or delete the file", path, err)
	}
	return nil
}

func save(path string, value stored) error {
	*value.stamp() = version
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return files.Write(path, append(data, '\n'))
}

// Names returns the agents that have a record.
func (d Dir) Names() ([]string, error) {
	entries, err := files.Names(string(d) + "/agents")
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry, ".json"); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Backups returns the folder for copies of repaired sessions.
func (d Dir) Backups() string { return string(d) + "/backups" }
