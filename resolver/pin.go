// Package resolver decides which session is an agent's, for every program: it keeps the pins, and
// ranks the sessions of an agent that has none.
package resolver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/program"
)

// Store is the pins in one folder, and the sessions that they name.
type Store struct {
	Dir      string
	Sessions program.Sessions
}

// maxPinSize is generous for one id, and keeps a wrong file from being read.
const maxPinSize = 4 << 10

// PinPath returns the file that holds an agent's pin.
func (s Store) PinPath(agent string) string { return s.Dir + "/" + agent + ".sid" }

// Pin returns an agent's pin, or "" if it has none. A file that is not one id
// is an error, never a reason to guess.
func (s Store) Pin(agent string) (string, error) {
	data, err := files.Read(s.PinPath(agent), maxPinSize)
	if files.Missing(err) {
		return "", nil
	}
	id := ""
	if err == nil {
		id, err = parsePin(data)
	}
	if err != nil {
		return "", &PinError{agent, fmt.Errorf("bad pin in %s: %w", s.PinPath(agent), err)}
	}
	return id, nil
}

// PinError is a pin that cannot be read.
type PinError struct {
	Agent string
	// Cause says what is wrong, without what to do about it.
	Cause error
}

func (e *PinError) Error() string {
	return fmt.Sprintf("%v; choose a session with `ca sessions %s` and `ca pin %[2]s <id>`", e.Cause, e.Agent)
}

func (e *PinError) Unwrap() error { return e.Cause }

func parsePin(data []byte) (string, error) {
	text := strings.TrimSpace(files.Text(data))
	id, ok := program.ParseID(text)
	if !ok {
		return "", fmt.Errorf("%.60q is not one session id", text)
	}
	return id, nil
}

// SetPin stores a pin durably.
func (s Store) SetPin(agent, session string) error {
	id, err := parsePin([]byte(session))
	if err != nil {
		return err
	}
	return files.Write(s.PinPath(agent), []byte(id+"\n"))
}

// Pinned returns the agents that have a pin file.
func (s Store) Pinned() ([]string, error) { return files.Stems(s.Dir, ".sid") }

// Pinners returns the agents that pin each session. An agent's bad pin is that agent's problem.
func (s Store) Pinners() (map[string][]string, error) {
	pinners := map[string][]string{}
	agents, err := s.Pinned()
	for _, agent := range agents {
		if id, _ := s.Pin(agent); id != "" {
			pinners[id] = append(pinners[id], agent)
		}
	}
	return pinners, err
}

// ErrNoMatch is in the error for a prefix that no session has.
var ErrNoMatch = errors.New("no session's id starts with")

// Expand turns an id, or a prefix that only one session has, into the id.
func (s Store) Expand(prefix string) (string, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	if id, ok := program.ParseID(prefix); ok {
		return id, nil
	}
	all, err := s.Sessions.List()
	if err != nil {
		return "", err
	}
	isOther := func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) }
	matches := slices.DeleteFunc(slices.Clone(all), isOther)
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("%w %.60q; list an agent's with `ca sessions <agent>`", ErrNoMatch, prefix)
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%d sessions start with %q, such as %s and %s; give more of the id",
		len(matches), prefix, matches[0], matches[1])
}
