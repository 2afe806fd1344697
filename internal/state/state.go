// Package state keeps ca's own files: a record, a run file, a view and a lock
// for each agent.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"ca/internal/files"
)

// Dir is the state folder, $XDG_STATE_HOME/ca.
type Dir string

const maxSize = 8 << 20

// header is embedded in every stored value.
type header struct {
	Version int `json:"version"`
}

func (h *header) stamp() *int { return &h.Version }

// stored is a kind of file. Each kind has a format of its own, to which fields
// may be added. A higher one is for a file that an older ca must not act on.
type stored interface {
	stamp() *int
	format() int
}

// NewerError is a file in a format that this ca does not know.
type NewerError struct {
	Path   string
	Format int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s was written by a newer ca (format %d); upgrade ca", e.Path, e.Format)
}

// load leaves value alone if the file is missing.
func load(path string, value stored) error {
	data, err := files.Read(path, maxSize)
	if files.Missing(err) {
		return nil
	}
	if err == nil {
		err = files.DecodeJSON(data, value)
	}
	switch {
	case *value.stamp() > value.format():
		return &NewerError{path, *value.stamp()}
	case err != nil:
		return fmt.Errorf("cannot read %s: %w; mend or delete the file", path, err)
	}
	return nil
}

// onlyNewer is for files that are no loss if they are damaged.
func onlyNewer(err error) error {
	if newer, ok := errors.AsType[*NewerError](err); ok {
		return newer
	}
	return nil
}

// checkReplaceable fails if the file at path is in a later format than value.
func checkReplaceable(path string, value stored) error {
	var old header
	data, _ := files.Read(path, maxSize)
	if json.Unmarshal(data, &old) == nil && old.Version > value.format() {
		return &NewerError{path, old.Version}
	}
	return nil
}

func save(path string, value stored) error { return saveWith(files.Write, path, value) }

func saveWith(write func(string, []byte) error, path string, value stored) error {
	if err := checkReplaceable(path, value); err != nil {
		return err
	}
	*value.stamp() = value.format()
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return write(path, append(data, '\n'))
}

// Names returns the agents that have a record.
func (d Dir) Names() ([]string, error) { return d.namesIn("agents", ".json") }

// namesIn returns the agents that have a file in one of the folders.
func (d Dir) namesIn(folder, suffix string) ([]string, error) {
	entries, err := files.Names(string(d) + "/" + folder)
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry, suffix); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Backups returns the folder for copies of repaired sessions.
func (d Dir) Backups() string { return string(d) + "/backups" }

// Pins returns the folder for the pins of a program that has no place for them.
func (d Dir) Pins(program string) string { return string(d) + "/pins/" + program }
