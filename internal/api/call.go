package api

import "io"

// Call is a verb with its arguments.
type Call[How, Result any] struct {
	Verb Verb[How, Result]
	Args[How]
}

// Args are what a verb's handler is given. Agents is for the scope SomeAgents, and Name for the others.
type Args[How any] struct {
	Name   string   `json:"name,omitempty"`
	Agents []string `json:"agents"`
	How    How      `json:"how"`
	Stream `json:"-"`
}

// For returns the call for other agents.
func (c Call[How, Result]) For(agents ...string) Call[How, Result] {
	if c.Verb.Scope == SomeAgents {
		c.Agents = agents
	} else if len(agents) > 0 {
		c.Name = agents[0]
	}
	return c
}

// With returns the call with its options.
func (c Call[How, Result]) With(how How) Call[How, Result] {
	c.How = how
	return c
}

// Streaming returns the call with its stream.
func (c Call[How, Result]) Streaming(s Stream) Call[How, Result] {
	c.Stream = s
	return c
}

// Folders returns the options that are folders, which are resolved for the machine that gets them.
func (a *Args[How]) Folders() []*string {
	if how, hasAny := any(&a.How).(interface{ folders() []*string }); hasAny {
		return how.folders()
	}
	return nil
}

// Prepare lets the options check themselves, or change, for the machine that they are about to go to.
func (a *Args[How]) Prepare(to Machine) error {
	if how, cares := any(&a.How).(interface{ prepare(Machine) error }); cares {
		return how.prepare(to)
	}
	return nil
}

// Stream is what passes while a call is under way.
type Stream struct {
	// Visit, if set, gets the handler's items. Its error ends the call, and is the call's.
	Visit func(Item) error
	// Upload is for the handler to read.
	Upload io.Reader
}

// Item is a part of a stream. It has one field set.
type Item struct {
	Entry    *Entry     `json:"entry,omitempty"`
	Said     *Said      `json:"said,omitempty"`
	Sent     *Sent      `json:"sent,omitempty"`
	Outcomes []Outcome  `json:"outcomes,omitempty"`
	Draining []Draining `json:"draining,omitempty"`
	Data     []byte     `json:"data,omitempty"`
}

// Emit hands an item to the caller.
func (s Stream) Emit(i Item) error {
	if s.Visit == nil {
		return nil
	}
	return s.Visit(i)
}

// Write emits data.
func (s Stream) Write(data []byte) (int, error) { return len(data), s.Emit(Item{Data: data}) }

// Into is the stream of a verb that emits data.
func Into(w io.Writer) Stream {
	return Stream{Visit: func(i Item) error {
		_, err := w.Write(i.Data)
		return err
	}}
}

// EachSaid is the stream of a verb that reads conversations.
func EachSaid(visit func(Said) error) Stream {
	return Stream{Visit: func(i Item) error {
		if i.Said == nil {
			return nil
		}
		return visit(*i.Said)
	}}
}

// Each is the stream of a verb whose caller only watches.
func Each(watch func(Item)) Stream {
	return Stream{Visit: func(i Item) error {
		watch(i)
		return nil
	}}
}

// EachOutcome is the stream of a verb that reports agents as they are done.
func EachOutcome(done func(Outcome)) Stream {
	return Each(func(i Item) {
		for _, o := range i.Outcomes {
			done(o)
		}
	})
}
