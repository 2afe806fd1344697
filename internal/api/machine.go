package api

import (
	"strings"

	"ca/internal/advice"
)

// Local is the name of the machine that ca runs on.
const Local = "local"

// IsFar reports whether a result's machine is another than this one.
func IsFar(machine string) bool { return machine != "" && machine != Local }

// Address returns how a user names an agent on a machine: alpha@box, or alpha if it is here.
func Address(name, machine string) string {
	if !IsFar(machine) {
		return name
	}
	return name + "@" + machine
}

// Machine is where a call goes, and where its result comes from.
type Machine struct {
	Name string
	// Label is what results give as their machine. It is empty while there is only this one.
	Label string
}

// Advise changes the commands in one of the machine's messages, so that they work from here,
// and cannot reach an agent here that has the same name.
func (m Machine) Advise(text string) string {
	if !IsFar(m.Name) {
		return text
	}
	return advice.TextOn(m.Name, text)
}

// Quote is Advise for a message that stands alone, and so must say whose it is.
func (m Machine) Quote(text string) string {
	if text == "" || !IsFar(m.Name) {
		return text
	}
	return m.Name + ": " + m.Advise(text)
}

// trimAddress makes a plain name of a new agent's address, which must be on this machine.
func (m Machine) trimAddress(address *string) error {
	name, where, isPlaced := strings.Cut(*address, "@")
	if isPlaced && !strings.EqualFold(strings.TrimSpace(where), m.Name) {
		return Errorf(ExitUsage, "%.80s is not on %s, where the agent is; give just the name, and afterwards use %s",
			*address, m.Name, advice.CA("move", Address(name, m.Name), "--to", where))
	}
	*address = name
	return nil
}

// checkText refuses a text before it goes to another machine, since JSON would change what is not UTF-8.
func (m Machine) checkText(text string) error {
	if !IsFar(m.Name) {
		return nil
	}
	return WithCode(ExitUsage, CheckText(text))
}

// MachineInfo is one line of `ca machines`.
type MachineInfo struct {
	Name      string `json:"machine"`
	Reachable bool   `json:"reachable"`
	// Version is ca's there, and Tmux is null if that is missing.
	Version  OrNull `json:"version"`
	Platform OrNull `json:"platform"`
	Tmux     OrNull `json:"tmux"`
	// Programs gives the version of each that is installed.
	Programs map[string]string `json:"programs"`
	// OutlastsLogout is null for a machine that was not reached.
	OutlastsLogout *bool `json:"outlasts_logout"`
	// Problems each end with their fix.
	Problems []string `json:"problems"`
	// NeedsLogin is true if ssh would have to ask the user something.
	NeedsLogin bool `json:"needs_login"`
	Identity
}

// Identity is who a machine is, whatever a config calls it.
type Identity struct {
	// ID tells its fleet from every other, and Hostname is for messages.
	ID       string `json:"id,omitempty"`
	Hostname string `json:"hostname,omitempty"`
}

// The findings that no one machine can make.
const (
	// Unreachable is a machine that does not answer.
	Unreachable FindingKind = "unreachable"
	// Twin is a conversation that is open on two.
	Twin FindingKind = "twin"
)
