package api

import (
	"context"
	"encoding/json"
	"slices"

	"ca/internal/files"
)

// Verb is something that a machine can be asked. How is the type of its options.
//
// All else follows from the declaration, and from three methods that its types may have:
// folders and prepare on the options (see Args), and label on the result (see labelOne).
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
	// Acts changes or types something. It gets all that a login would give it, since it may start a
	// program or a hook, and it is held to the Bounds of an agent that calls it.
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

// Handler carries out one verb on this machine.
type Handler interface {
	// Serve takes a call from another machine, whose folders start from home.
	Serve(ctx context.Context, args json.RawMessage, s Stream, home string) (result any, _ error)
}

// Handlers are a machine's, by the names of their verbs.
type Handlers map[string]Handler

type handler[How, Result any] func(context.Context, Args[How]) (Result, error)

// Bind makes a function the verb's handler.
func Bind[How, Result any](h Handlers, v Verb[How, Result], run func(context.Context, Args[How]) (Result, error)) {
	h[v.Name] = handler[How, Result](run)
}

// Run carries out a call on this machine. Its verb must be bound.
func Run[How, Result any](ctx context.Context, h Handlers, c Call[How, Result]) (Result, error) {
	return h[c.Verb.Name].(handler[How, Result])(ctx, c.Args)
}

func (run handler[How, Result]) Serve(ctx context.Context, args json.RawMessage, s Stream, home string) (any, error) {
	given := Args[How]{Stream: s}
	if err := json.Unmarshal(args, &given); err != nil {
		return nil, err
	}
	for _, folder := range given.Folders() {
		*folder = files.Resolve(*folder, home, home)
	}
	return run(ctx, given)
}
