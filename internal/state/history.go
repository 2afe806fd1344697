package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"ca/internal/files"
)

// Past is one line of an agent's history: a session that has been its pin. The
// file is only ever appended to, so a host needs no lock for it, and it outlasts
// `ca forget`.
type Past struct {
	Session string `json:"session"`
	// Retired is true on the line that `ca new` adds.
	Retired bool `json:"retired,omitempty"`
}

// maxHistorySize has room for about 300,000 sessions.
const maxHistorySize = 16 << 20

func (d Dir) historyPath(name string) string { return string(d) + "/history/" + name + ".jsonl" }

// History returns an agent's past sessions, oldest first.
func (d Dir) History(name string) ([]Past, error) {
	data, err := files.Read(d.historyPath(name), maxHistorySize)
	if err != nil && !files.Missing(err) {
		return nil, fmt.Errorf("cannot read %s: %w; mend or remove it", d.historyPath(name), err)
	}
	var history []Past
	for line := range bytes.Lines(data) {
		// A full disk may have cut a line short.
		if past := (Past{}); json.Unmarshal(line, &past) == nil {
			history = append(history, past)
		}
	}
	return history, nil
}

// Remember adds to an agent's history, unless that has the line already.
func (d Dir) Remember(name string, past Past) error {
	history, err := d.History(name)
	if err != nil || past.Session == "" || slices.Contains(history, past) {
		return err
	}
	line, _ := json.Marshal(past)
	return files.Append(d.historyPath(name), line, math.MaxInt64)
}

// WithHistory returns the agents that have a history, forgotten ones included.
func (d Dir) WithHistory() ([]string, error) { return files.Stems(string(d)+"/history", ".jsonl") }

// MoveHistory adds one agent's history to another's, and then removes it.
func (d Dir) MoveHistory(from, to string) error {
	history, err := d.History(from)
	for _, past := range history {
		err = cmp.Or(err, d.Remember(to, past))
	}
	if err != nil {
		return err
	}
	return files.Remove(d.historyPath(from))
}
