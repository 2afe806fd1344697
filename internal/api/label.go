package api

import "ca/internal/advice"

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
		h.Command, h.Remedy = keep, "run that move again to finish it, or give it up with "+keep.String()
	default:
		h.Command, h.Remedy = h.Command.On(m.Name), m.Advise(h.Remedy)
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
