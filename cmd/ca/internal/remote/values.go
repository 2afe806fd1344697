package remote

import (
	"context"
	"encoding/json"
	"errors"

	"ca/internal/advice"
	"ca/internal/api"
)

// Values cross the wire as their JSON, apart from errors and the outcomes that hold them.

// failure is an error, with all that callers test errors for.
type failure struct {
	Text     string           `json:"text"`
	Code     api.Code         `json:"code"`
	Canceled bool             `json:"canceled,omitempty"`
	Renamed  bool             `json:"renamed,omitempty"`
	Advice   []advice.Command `json:"advice,omitempty"`
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	canceled, renamed := errors.Is(err, context.Canceled), errors.Is(err, api.ErrRenamed)
	return &failure{err.Error(), api.CodeOf(err), canceled, renamed, advice.Of(err)}
}

func (c *Client) errorOf(f *failure) error {
	if f == nil {
		return nil
	}
	f.Text = c.quote(f.Text)
	for i, command := range f.Advice {
		f.Advice[i] = command.On(c.route.Name)
	}
	return api.WithCode(f.Code, advice.With(f, f.Advice...))
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool {
	return f.Canceled && target == context.Canceled || f.Renamed && target == api.ErrRenamed
}

// outcome is an api.Outcome with its error.
type outcome struct {
	outcomeFields
	Failure *failure `json:"failure,omitempty"`
}

// outcomeFields lacks api.Outcome's MarshalJSON, which would leave the failure out.
type outcomeFields api.Outcome

// item is an api.Item whose outcomes have their errors.
type item struct {
	api.Item
	Outcomes []outcome `json:"outcomes,omitempty"`
}

func pack(all []api.Outcome) []outcome {
	return convert(all, func(o api.Outcome) outcome { return outcome{outcomeFields(o), failureOf(o.Err)} })
}

func (c *Client) unpack(packed []outcome) []api.Outcome {
	return convert(packed, func(o outcome) api.Outcome {
		o.Err = c.errorOf(o.Failure)
		return api.Outcome(o.outcomeFields)
	})
}

// convert keeps nil apart from an empty list.
func convert[From, To any](all []From, each func(From) To) []To {
	if all == nil {
		return nil
	}
	converted := make([]To, len(all))
	for i, from := range all {
		converted[i] = each(from)
	}
	return converted
}

// encodeResult sends even a single outcome as a list.
func encodeResult(result any) (json.RawMessage, error) {
	switch r := result.(type) {
	case api.Outcome:
		result = pack([]api.Outcome{r})
	case []api.Outcome:
		result = pack(r)
	}
	return json.Marshal(result)
}

func (c *Client) decodeResult(body json.RawMessage, into any) error {
	var packed []outcome
	switch into := into.(type) {
	case *api.Outcome:
		if json.Unmarshal(body, &packed) != nil || len(packed) == 0 {
			return ErrGarbled
		}
		*into = c.unpack(packed)[0]
		return nil
	case *[]api.Outcome:
		err := json.Unmarshal(body, &packed)
		*into = c.unpack(packed)
		return err
	}
	return json.Unmarshal(body, into)
}
