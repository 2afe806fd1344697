package api

import "slices"

// Verb is something that a machine can be asked. How is the type of its options.
//
// All else follows from the declaration, and from three methods that its types may have:
// folders and prepare on the options (see Args), and label on the result (see label.go).
type Verb[How, Result any] struct {
	// Name is the verb's name between machines.
	Name  string
	Need  Need
	Scope Scope
	// Join makes one result of those of the machines that were asked.
	Join func([]Result) Result
	// Label marks a result as a machine's.
	Label func(*Result, Machine)
}

// None is the options, or the result, of a verb that has none.
type None struct{}

// Need is what a verb needs of another machine's environment.
type Need bool

// The needs.
const (
	// Looks needs only to find the fleet.
	Looks Need = false
	// Acts may start a program or a hook, which must get all that a login would give it.
	Acts Need = true
)

// Scope says which machines a call goes to.
type Scope int

// The scopes.
const (
	// OneAgent goes to the machine in the agent's address.
	OneAgent Scope = iota
	// SomeAgents goes to the machines of the agents, side by side. Each gets only its own agents.
	SomeAgents
	// OneMachine is like OneAgent, but the address is optional, and --machine may name only one machine.
	OneMachine
)

// Declared gives the need of every verb, by name.
var Declared = map[string]Need{}

func declare[How, Result any](name string, need Need, scope Scope) Verb[How, Result] {
	Declared[name] = need
	return Verb[How, Result]{name, need, scope, first[Result], labelOne[Result]}
}

func forAgent[How, Result any](name string, need Need) Verb[How, Result] {
	return declare[How, Result](name, need, OneAgent)
}

func forMachine[How, Result any](name string, need Need) Verb[How, Result] {
	return declare[How, Result](name, need, OneMachine)
}

// forAgents declares a verb that takes several agents, and returns rows.
func forAgents[How, Row any](name string, need Need) Verb[How, []Row] {
	v := forGroup[How](name, need, JoinRows[Row])
	v.Label = func(rows *[]Row, m Machine) { labelEach(*rows, m) }
	return v
}

// forGroup is forAgents for a result that is not rows.
func forGroup[How, Result any](name string, need Need, join func([]Result) Result) Verb[How, Result] {
	v := declare[How, Result](name, need, SomeAgents)
	v.Join = join
	return v
}

func first[Result any](results []Result) Result { return results[0] }

// JoinRows joins several machines' rows. It returns nil only if machines were asked and none gave a list.
func JoinRows[Row any](lists [][]Row) []Row {
	if len(lists) > 0 && !slices.ContainsFunc(lists, func(rows []Row) bool { return rows != nil }) {
		return nil
	}
	return append([]Row{}, slices.Concat(lists...)...)
}

// For begins a call of the verb for the agents, as in StopVerb.For("alpha").With(force).
func (v Verb[How, Result]) For(agents ...string) Call[How, Result] {
	return Call[How, Result]{Verb: v}.For(agents...)
}

// With begins a call that names no agent.
func (v Verb[How, Result]) With(how How) Call[How, Result] { return v.For().With(how) }
