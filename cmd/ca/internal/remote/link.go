package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"ca/internal/api"
)

// link is the near end of a wire whose far end has greeted it.
type link struct {
	wire *wire
	// hello is how the far end greeted.
	hello frame

	mu    sync.Mutex
	last  uint64
	calls map[uint64]*nearCall
	// life ends when the link breaks, and its cause says how.
	life context.Context
}

// nearCall is a call that awaits its result. done is closed when it no longer does.
type nearCall struct {
	frames chan frame
	done   chan struct{}
}

// greet reads up to the far side's greeting, past whatever its login prints.
func greet(w *wire) (frame, error) {
	for {
		f, err := w.receive()
		if f.Kind == kindHello || err != nil && !errors.Is(err, ErrGarbled) {
			return f, err
		}
	}
}

func newLink(w *wire, hello frame, patience time.Duration) *link {
	life, end := context.WithCancelCause(context.Background())
	l := &link{wire: w, hello: hello, calls: map[uint64]*nearCall{}, life: life}
	w.patience = patience
	go w.beat(nearBeat)
	go func() {
		end(l.read())
		w.close()
	}()
	return l
}

// read hands each frame to its call, until the link breaks.
func (l *link) read() error {
	for {
		f, err := l.wire.receive()
		if err != nil {
			return err
		}
		l.mu.Lock()
		c := l.calls[f.Call]
		l.mu.Unlock()
		if c != nil {
			select {
			case c.frames <- f:
			case <-c.done:
			}
		}
	}
}

func (l *link) isBroken() bool { return l.life.Err() != nil }

// exchange makes a call, and returns its result. visit gets the frames before that, and may
// return one to send back. A call that is cancelled is still seen to its end, so that the
// far side can say where things stand. The only error is why the link broke.
func (l *link) exchange(ctx context.Context, call frame, upload io.Reader, visit func(frame) *frame) (frame, error) {
	c := &nearCall{make(chan frame), make(chan struct{})}
	l.mu.Lock()
	l.last++
	id := l.last
	l.calls[id] = c
	l.mu.Unlock()
	defer func() {
		close(c.done)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, id)
	}()
	// A write fails only on a link that its reader is about to find broken.
	send := func(f frame) error { f.Call = id; return l.wire.send(f) }
	if deadline, has := ctx.Deadline(); has {
		call.Timeout = max(time.Until(deadline), 1)
	}
	_ = send(call)
	defer context.AfterFunc(ctx, func() {
		// The far side has the deadline too, and knows what it was waiting for.
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			_ = send(frame{Kind: kindCancel})
		}
	})()
	if upload != nil {
		go c.feed(upload, send)
	}
	for {
		select {
		case <-l.life.Done():
			return frame{}, context.Cause(l.life)
		case f := <-c.frames:
			if f.Kind == kindResult {
				return f, nil
			}
			if reply := visit(f); reply != nil {
				_ = send(*reply)
			}
		}
	}
}

// feed ends the upload even if it cannot be read, since an archive that is cut short is refused.
func (c *nearCall) feed(upload io.Reader, send func(frame) error) {
	_, _ = io.Copy(api.Stream{Visit: func(i api.Item) error {
		select {
		case <-c.done:
			return io.ErrClosedPipe
		default:
			return send(frame{Kind: kindItem, Item: item{Item: i}})
		}
	}}, upload)
	_ = send(frame{Kind: kindEnd})
}
