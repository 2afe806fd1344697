package api

import (
	"context"
	"encoding/json"

	"ca/internal/files"
)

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
