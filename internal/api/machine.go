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

// A result that names its machine, or whose text advises commands, has a label method. It is
// called once, when the result comes from that machine.

func labelOne[Result any](result *Result, m Machine) {
	if r, hasLabel := any(result).(interface{ label(Machine) }); hasLabel {
		r.label(m)
	}
}

func labelEach[Row any](rows []Row, m Machine) {
	for i := range rows {
		labelOne(&rows[i], m)
	}
}

// Label marks an item as a machine's.
func (i Item) Label(m Machine) {
	switch {
	case i.Entry != nil:
		i.Entry.Machine = m.Label
	case i.Said != nil:
		i.Said.Machine = m.Label
	}
	labelEach(i.Outcomes, m)
	labelEach(i.Draining, m)
}

func (p *Pin) label(m Machine)      { p.Machine = m.Label }
func (s *Sent) label(m Machine)     { s.Machine = m.Label }
func (a *Answered) label(m Machine) { a.Machine = m.Label }
func (d *Draining) label(m Machine) { d.Machine = m.Label }
func (o *Occupant) label(m Machine) { o.Machine = m.Label }
func (o *Outcome) label(m Machine)  { o.Machine, o.Detail = m.Label, m.Advise(o.Detail) }
func (r *Report) label(m Machine)   { labelEach(r.Findings, m) }

func (a *Agent) label(m Machine) {
	a.Machine, a.Reason = m.Name, m.Advise(a.Reason)
	if IsFar(m.Name) {
		for i, h := range a.Holds {
			a.Holds[i] = h.from(m, a.Name)
		}
	}
}

// from returns the hold on another machine's agent, with commands that work from here.
func (h Hold) from(m Machine, agent string) Hold {
	// A move's commands name machines as that machine does, to which it is itself "local".
	keep := advice.CA("move", Address(agent, m.Name), "--to", m.Name)
	switch h.Kind {
	case HoldFence:
		h.Command, h.Remedy = keep, "use it there, or move it back with "+keep.String()
	case HoldDeparture:
		h.Command, h.GiveUp, h.Remedy = nil, keep, "run that move again to finish it, or give it up with "+keep.String()
	default:
		h.Command, h.GiveUp, h.Remedy = h.Command.On(m.Name), h.GiveUp.On(m.Name), m.Advise(h.Remedy)
	}
	h.Cause = m.Advise(h.Cause)
	return h
}

func (f *Finding) label(m Machine) {
	f.Machine, f.Evidence, f.Action = m.Label, m.Advise(f.Evidence), m.Advise(f.Action)
	// An older ca gives no list.
	f.Advice = append([]advice.Command{}, f.Advice...)
	for i, command := range f.Advice {
		if IsFar(m.Name) {
			f.Advice[i] = command.On(m.Name)
		}
	}
}

func (l *Listing) label(m Machine) {
	labelEach(l.Agents, m)
	l.Incomplete = m.Quote(l.Incomplete)
}

func (s *Status) label(m Machine) {
	s.Agent.label(m)
	for i, text := range s.Errors {
		s.Errors[i] = m.Advise(text)
	}
}

func (r *Remains) label(m Machine) {
	labelEach(r.Findings, m)
	labelEach(r.Occupants, m)
}

func (d *Migrated) label(m Machine) {
	for i, warning := range d.Warnings {
		d.Warnings[i] = m.Quote(warning)
	}
}
