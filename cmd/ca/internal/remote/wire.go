// Package remote is api.Machine over ssh: a Client on the near machine, and Serve in the ca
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

	"ca/internal/api"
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

// item has one field set.
type item struct {
	Entry    *api.Entry     `json:"entry,omitempty"`
	Said     *api.Said      `json:"said,omitempty"`
	Sent     *api.Sent      `json:"sent,omitempty"`
	Outcomes []outcome      `json:"outcomes,omitempty"`
	Draining []api.Draining `json:"draining,omitempty"`
	Data     []byte         `json:"data,omitempty"`
}

// failure is an error, with all that callers test errors for.
type failure struct {
	Text     string   `json:"text"`
	Code     api.Code `json:"code"`
	Canceled bool     `json:"canceled,omitempty"`
	Renamed  bool     `json:"renamed,omitempty"`
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	return &failure{err.Error(), api.CodeOf(err), errors.Is(err, context.Canceled), errors.Is(err, api.ErrRenamed)}
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool {
	return f.Canceled && target == context.Canceled || f.Renamed && target == api.ErrRenamed
}

// outcome carries the error that an api.Outcome keeps out of its JSON.
type outcome struct {
	api.Outcome
	Failure *failure `json:"failure,omitempty"`
}

func packOutcomes(all ...api.Outcome) []outcome {
	if all == nil {
		return nil
	}
	packed := make([]outcome, len(all))
	for i, o := range all {
		packed[i] = outcome{o, failureOf(o.Err)}
	}
	return packed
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
		if n, err = w.in.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return n, err
}

// errGarbled is a line that begins like a frame, and is none.
var errGarbled = errors.New("its answer was garbled")

func (w *wire) receive() (f frame, _ error) {
	for w.lines.Scan() {
		line := w.lines.Bytes()
		if at := bytes.LastIndexByte(line, frameMark); at >= 0 {
			if err := json.Unmarshal(line[at+1:], &f); err != nil {
				// A stream that is cut ends in part of a frame.
				return f, cmp.Or(w.lines.Err(), fmt.Errorf("%w: %w", errGarbled, err))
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

// beat goes on until the wire is closed.
func (w *wire) beat(every time.Duration) {
	for err := error(nil); err == nil; err = w.send(frame{Kind: kindBeat}) {
		time.Sleep(every)
	}
}

func (w *wire) close() {
	_ = w.in.Close()
	_ = w.out.Close()
}

// itemWriter makes items of what is written to it.
type itemWriter func(item) error

func (emit itemWriter) Write(p []byte) (int, error) { return len(p), emit(item{Data: p}) }
