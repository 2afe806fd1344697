package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"ca/internal/api"
)

// verb is one method of api.Machine, with the types of its options and its result. Each is
// defined beside the Client's method that calls it, so its two halves are read together.
type verb[How, Result any] struct {
	name string
	need Need
}

// args are a call's arguments.
type args[How any] struct {
	Name   string   `json:"name,omitempty"`
	Agents []string `json:"agents"`
	How    How      `json:"how"`
}

// none is the options, or the result, of a verb that has none.
type none struct{}

type handler struct {
	need Need
	run  func(*farCall, json.RawMessage) (json.RawMessage, error)
}

// handlers are the far halves, by name.
var handlers = map[string]handler{}

func define[How, Result any](name string, need Need, far func(*farCall, args[How]) (Result, error)) verb[How, Result] {
	handlers[name] = handler{need, func(c *farCall, body json.RawMessage) (json.RawMessage, error) {
		var given args[How]
		if err := json.Unmarshal(body, &given); err != nil {
			return nil, err
		}
		// Some verbs return what they have along with an error.
		result, err := far(c, given)
		body, packErr := json.Marshal(result)
		return body, cmp.Or(err, packErr)
	}}
	return verb[How, Result]{name, need}
}

func (v verb[How, Result]) on(ctx context.Context, c *Client, name string, how How) (Result, error) {
	return v.call(ctx, c, args[How]{Name: name, How: how}, stream{})
}

func (v verb[How, Result]) onEach(ctx context.Context, c *Client, agents []string, how How) (Result, error) {
	return v.call(ctx, c, args[How]{Agents: agents, How: how}, stream{})
}

func (v verb[How, Result]) call(ctx context.Context, c *Client, given args[How], s stream) (result Result, _ error) {
	body, err := json.Marshal(given)
	if err != nil {
		return result, err
	}
	if body, err = c.call(ctx, v.name, body, s); body != nil {
		err = cmp.Or(err, json.Unmarshal(body, &result))
	}
	if lost, isLost := errors.AsType[*Unreachable](err); isLost && lost.Dropped && v.need == Acts {
		return result, fmt.Errorf("%w, so it is unknown whether this took effect; see `ca --machine %s events --since 5m`", err, lost.Machine)
	}
	return result, err
}

// unpack rebuilds the outcomes' errors.
func (c *Client) unpack(packed []outcome) []api.Outcome {
	if packed == nil {
		return nil
	}
	all := make([]api.Outcome, len(packed))
	for i, o := range packed {
		all[i] = o.Outcome
		all[i].Detail, all[i].Err = c.advise(o.Detail), c.errorOf(o.Failure)
	}
	return all
}

// outcomesOf returns what makes outcomes of a call's result: one for each agent, even if the call failed.
func (c *Client) outcomesOf(agents ...string) func([]outcome, error) []api.Outcome {
	return func(packed []outcome, err error) []api.Outcome {
		if err == nil && (len(packed) > 0 || len(agents) == 0) {
			return c.unpack(packed)
		}
		all := make([]api.Outcome, len(agents))
		for i, name := range agents {
			all[i] = api.Failure(name, cmp.Or(err, errGarbled))
		}
		return all
	}
}

// eachOutcome is the stream of a verb that reports agents as they are done.
func (c *Client) eachOutcome(done func(api.Outcome)) stream {
	return stream{visit: func(i item) error {
		for _, o := range c.unpack(i.Outcomes) {
			done(o)
		}
		return nil
	}}
}
