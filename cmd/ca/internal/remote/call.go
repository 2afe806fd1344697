package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"ca/internal/advice"
	"ca/internal/api"
)

// Do makes a call on the client's machine. A call is never repeated, since it may have taken
// effect. Some verbs return a result along with an error.
func Do[How, Result any](ctx context.Context, c *Client, call api.Call[How, Result]) (result Result, _ error) {
	args, err := json.Marshal(call.Args)
	if err != nil {
		return result, err
	}
	body, err := c.call(ctx, call.Verb.Name, args, call.Stream)
	if body != nil {
		err = cmp.Or(err, c.decodeResult(body, &result))
	}
	if lost, isLost := errors.AsType[*Unreachable](err); isLost && lost.Dropped && call.Verb.Need == api.Acts {
		events := advice.CA("events", "--since", "5m").On(lost.Machine)
		err = advice.Errorf("%w, so it is unknown whether this took effect; see %s", err, events)
	}
	return result, err
}

func (c *Client) call(ctx context.Context, verb string, args json.RawMessage, s api.Stream) (json.RawMessage, error) {
	if err := ctx.Err(); errors.Is(err, context.Canceled) {
		return nil, err
	}
	l, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	ask := c.user.Confirm
	if ask == nil {
		ask = c.user.Ask
	}
	call := frame{Kind: kindCall, Verb: verb, Body: args, CanAsk: ask != nil}
	if api.Declared[verb] == api.Acts && c.user.Bounds != nil {
		call.Bounds = c.user.Bounds()
	}
	if call.Bounds != nil && !l.hello.Heeds {
		return nil, api.Errorf(api.ExitUsage,
			"the ca on %s is too old to hold the agent %s to its own permission; upgrade it there",
			c.route.Name, call.Bounds.Agent)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stopped error
	result, err := l.exchange(ctx, call, s.Upload, func(f frame) *frame {
		switch {
		case f.Kind == kindSay && c.user.Say != nil:
			c.user.Say(c.quote(f.Text))
		case f.Kind == kindAsk:
			return &frame{Kind: kindAnswer, Yes: ask != nil && ask(c.quote(f.Text))}
		case f.Kind == kindItem && stopped == nil:
			f.Item.Item.Outcomes = c.unpack(f.Item.Outcomes)
			stopped = s.Emit(f.Item.Item)
			if stopped != nil {
				cancel()
			}
		}
		return nil
	})
	switch {
	case stopped != nil:
		return nil, stopped
	case err != nil:
		return nil, c.dropped(l)
	}
	return result.Body, c.errorOf(result.Failure)
}

func (c *Client) quote(text string) string { return api.Machine{Name: c.route.Name}.Quote(text) }
