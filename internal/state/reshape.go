package state

import (
	"errors"
	"slices"
	"strings"

	"ca/internal/advice"
	"ca/internal/files"
	"ca/internal/proc"
)

// Verb is a way of reshaping an agent.
type Verb string

// The verbs, as their commands are named.
const (
	Rename   Verb = "rename"
	Fork     Verb = "fork"
	Relocate Verb = "move"
)

// Reshape is a rename, a fork or a move that was begun and not finished. It is stored
// before anything changes, and keeps other commands from starting a half-made agent.
type Reshape struct {
	header
	Verb Verb `json:"verb"`
	// From is the agent, and To is the one that comes of it: in a move, the same.
	From string `json:"from"`
	To   string `json:"to"`
	// Dir is the command's --dir, and Cwd is where a moved agent is to work in it.
	Dir string `json:"dir,omitempty"`
	Cwd string `json:"cwd,omitempty"`
	// Worktree and Branch are a fork's --worktree, and Session is the id of its copy.
	Worktree bool   `json:"worktree,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Session  string `json:"session,omitempty"`
	// WasRunning, WasAsleep and Host are the agent's, when the command first ran.
	WasRunning bool    `json:"was_running,omitempty"`
	WasAsleep  bool    `json:"was_asleep,omitempty"`
	Host       proc.ID `json:"host,omitzero"`
	// Whole is true once a renamed agent has all its files, and the old ones may go.
	Whole bool `json:"whole,omitempty"`
}

func (*Reshape) format() int { return 1 }

// Holds reports whether the agent may not start until the reshape is finished.
func (r Reshape) Holds(name string) bool { return name == r.To || name == r.From && r.Verb == Rename }

// Command returns the words that finish it.
func (r Reshape) Command() advice.Command {
	words := advice.CA(string(r.Verb), r.From)
	if r.To != r.From {
		words = append(words, r.To)
	}
	if r.Dir != "" {
		words = append(words, "--dir", r.Dir)
	}
	if r.Worktree {
		words = append(words, strings.TrimSuffix("--worktree="+r.Branch, "="))
	}
	return words
}

func (d Dir) reshapePath(name string) string { return string(d) + "/reshaping/" + name + ".json" }

// Reshaping returns the agents that unfinished reshapes are to make.
func (d Dir) Reshaping() ([]string, error) { return files.Stems(string(d)+"/reshaping", ".json") }

// Reshapes loads the unfinished reshapes. With an error it returns those that it could.
func (d Dir) Reshapes() (all []Reshape, _ error) {
	names, err := d.Reshaping()
	for _, to := range names {
		var r Reshape
		err = errors.Join(err, load(d.reshapePath(to), &r))
		if r.To != "" {
			all = append(all, r)
		}
	}
	return all, err
}

// ReshapeHolding returns the unfinished reshape that Holds an agent, or nil.
func (d Dir) ReshapeHolding(name string) (*Reshape, error) {
	all, err := d.Reshapes()
	if i := slices.IndexFunc(all, func(r Reshape) bool { return r.Holds(name) }); i >= 0 {
		return &all[i], nil
	}
	return nil, err
}

// SaveReshape stores r durably.
func (d Dir) SaveReshape(r Reshape) error { return save(d.reshapePath(r.To), &r) }

// EndReshape drops the reshape that makes an agent.
func (d Dir) EndReshape(to string) error { return files.Remove(d.reshapePath(to)) }
