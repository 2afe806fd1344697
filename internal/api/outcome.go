package api

import (
	"bytes"
	"encoding/json"

	"ca/internal/advice"
)

// Outcome is where one agent stands after a command.
type Outcome struct {
	Name string `json:"name"`
	// Machine is set once any machine is configured.
	Machine string `json:"machine,omitempty"`
	// Result is what the command did, in a word or two.
	Result string `json:"result"`
	State  string `json:"state"`
	// Detail adds to State, or explains a failure.
	Detail    string `json:"detail"`
	Session   string `json:"session"`
	Workspace string `json:"workspace"`
	// Err is set if Result is "failed".
	Err error `json:"-"`
}

// Address is its name, with its machine unless that is this one.
func (o Outcome) Address() string { return Address(o.Name, o.Machine) }

// MarshalJSON adds the commands that the outcome's error advises.
func (o Outcome) MarshalJSON() ([]byte, error) {
	type fields Outcome
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(struct {
		fields
		Advice []advice.Command `json:"advice"`
	}{fields(o), advice.Of(o.Err)})
	return data.Bytes(), err
}

// Failure returns the outcome of a command that has failed for an agent.
func Failure(name string, err error) Outcome {
	return Outcome{Name: name, Result: "failed", State: string(Unknown), Detail: err.Error(), Err: err}
}

// Scheduled is the Result of a restart or a renewal that an agent has asked for
// itself, and that takes effect later.
const Scheduled = "scheduled"
