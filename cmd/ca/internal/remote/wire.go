// Package remote carries api's verbs over ssh: a Client on the near machine, and a Server in the ca
// that ssh runs on the far one. They exchange frames of JSON on that ca's standard input and
// output, for any number of calls at once.
package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/poll"
)

// protocol changes only if the frames do so in a way that an older ca would misread. A new
// verb or field does not change it.
const protocol = 1

// kind is what a frame is for.
type kind string

const (
	// kindHello is the far side's first frame. Nothing is written to it before that, since a
	// login script might read it.
	kindHello kind = "hello"
	// kindBeat tells a side that is busy from one that is gone.
	kindBeat kind = "beat"
	// kindCall begins a call, and kindResult ends it, even after kindCancel.
	kindCall   kind = "call"
	kindCancel kind = "cancel"
	kindResult kind = "result"
	// kindItem is a part of a stream, in either direction, and kindEnd closes an upload.
	kindItem kind = "item"
	kindEnd  kind = "end"
	// kindSay and kindAsk are for the user, and kindAnswer is from them.
	kindSay    kind = "say"
	kindAsk    kind = "ask"
	kindAnswer kind = "answer"
)

type frame struct {
	Kind kind   `json:"kind"`
	Call uint64 `json:"call,omitempty"`

	Protocol int    `json:"protocol,omitempty"`
	Version  string `json:"version,omitempty"`
	// Heeds is true in the greeting of a ca that holds a call to its Bounds.
	Heeds bool `json:"heeds_bounds,omitempty"`

	Verb string `json:"verb,omitempty"`
	// Timeout is a length of time, since two machines' clocks differ.
	Timeout time.Duration `json:"timeout,omitempty"`
	CanAsk  bool          `json:"can_ask,omitempty"`
	Bounds  *api.Bounds   `json:"bounds,omitempty"`
	// Body is a call's arguments, or its result.
	Body    json.RawMessage `json:"body,omitempty"`
	Failure *failure        `json:"failure,omitempty"`

	Item item   `json:"item,omitzero"`
	Text string `json:"text,omitempty"`
	Yes  bool   `json:"yes,omitempty"`
}

const (
	// frameMark begins a frame, as in RFC 7464, and so sets it apart from whatever a login
	// script prints. JSON never holds it unescaped.
	frameMark = '\x1e'
	// maxFrame has room for the longest message of a conversation.
	maxFrame = 256 << 20
)

// input is a stream that can be waited on for a limited time, as a pipe can.
type input interface {
	io.ReadCloser
	SetReadDeadline(time.Time) error
}

// wire is one side's end of a link.
type wire struct {
	in    input
	lines *bufio.Scanner
	// patience is the longest silence that is borne, and 0 is for ever.
	patience time.Duration

	mu  sync.Mutex
	out io.WriteCloser
}

func newWire(in input, out io.WriteCloser) *wire {
	w := &wire{in: in, out: out}
	w.lines = bufio.NewScanner(w)
	w.lines.Buffer(nil, maxFrame)
	return w
}

// Read counts only the time spent waiting, so a slow reader is not taken for a silent writer.
func (w *wire) Read(p []byte) (n int, err error) {
	if w.patience == 0 {
		return w.in.Read(p)
	}
	// The second try is for a process that was itself suspended while the first ran out.
	for _, wait := range []time.Duration{w.patience, 50 * time.Millisecond} {
		_ = w.in.SetReadDeadline(time.Now().Add(wait))
		n, err = w.in.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return n, err
}

// ErrGarbled is the error for a frame or a result that cannot be read.
var ErrGarbled = errors.New("its answer was garbled")

func (w *wire) receive() (f frame, _ error) {
	for w.lines.Scan() {
		line := w.lines.Bytes()
		if at := bytes.LastIndexByte(line, frameMark); at >= 0 {
			if err := json.Unmarshal(line[at+1:], &f); err != nil {
				// A stream that is cut ends in part of a frame.
				return f, cmp.Or(w.lines.Err(), fmt.Errorf("%w: %w", ErrGarbled, err))
			}
			return f, nil
		}
	}
	return f, cmp.Or(w.lines.Err(), io.EOF)
}

func (w *wire) send(f frame) error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err = w.out.Write(append(append([]byte{frameMark}, data...), '\n'))
	return err
}

// beat sends heartbeats until the wire is closed.
func (w *wire) beat(every time.Duration) {
	isClosed := func() bool { return w.send(frame{Kind: kindBeat}) != nil }
	poll.Soon(poll.System, poll.Wait{Limit: poll.Forever, Every: every}, isClosed)
}

func (w *wire) close() {
	_ = w.in.Close()
	_ = w.out.Close()
}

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
