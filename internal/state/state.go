// Package state keeps ca's own files: a record, a run file, a view and a lock
// for each agent.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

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

// loadOrEmpty is for files that are no loss if they are damaged. It empties value if the file
// cannot be used, and its only error is a NewerError.
func loadOrEmpty(path string, value stored) error {
	err := load(path, value)
	if err != nil {
		reflect.ValueOf(value).Elem().SetZero()
	}
	if _, isNewer := errors.AsType[*NewerError](err); isNewer {
		return err
	}
	return nil
}

func save(path string, value stored) error { return saveWith(files.Write, path, value) }

// saveWith refuses to replace a file that is in a later format.
func saveWith(write func(string, []byte) error, path string, value stored) error {
	var old header
	if data, _ := files.Read(path, maxSize); json.Unmarshal(data, &old) == nil && old.Version > value.format() {
		return &NewerError{path, old.Version}
	}
	*value.stamp() = value.format()
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return write(path, append(data, '\n'))
}

// Names returns the agents that have a record.
func (d Dir) Names() ([]string, error) { return files.Stems(string(d)+"/agents", ".json") }

// Backups returns the folder for copies of repaired sessions.
func (d Dir) Backups() string { return string(d) + "/backups" }

// Pins returns the folder for the pins of a program that has no place for them.
func (d Dir) Pins(program string) string { return string(d) + "/pins/" + program }
