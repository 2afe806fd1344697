package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"ca/internal/api"
)

const (
	// The far side beats often, since the near one has a person waiting.
	farBeat, nearBeat = 400 * time.Millisecond, 5 * time.Second
	// farPatience is how long the far side works on for a near one that has fallen silent.
	farPatience = 30 * time.Second
)

// Server is the far side.
type Server struct {
	Version string
	// Home is what ~ and relative paths start from.
	Home string
	// Open is called for each call, so that a link that lasts for days follows the config.
	Open func(context.Context, api.Need, api.User) (api.Here, error)
}

// Serve answers on standard input and output until the near side has gone. It then cancels
// what is under way, and waits for that.
func (s Server) Serve(ctx context.Context) error {
	// Only a file that does not block can have a deadline.
	fd, err := syscall.Dup(0)
	if err == nil {
		syscall.CloseOnExec(fd)
		err = syscall.SetNonblock(fd, true)
	}
	out, outErr := syscall.Dup(1)
	if err := cmp.Or(err, outErr); err != nil {
		return fmt.Errorf("cannot use standard input and output: %w", err)
	}
	syscall.CloseOnExec(out)
	s.serve(ctx, newWire(os.NewFile(uintptr(fd), "stdin"), os.NewFile(uintptr(out), "stdout")))
	return nil
}

func (s Server) serve(ctx context.Context, w *wire) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	context.AfterFunc(ctx, w.close)
	w.patience = farPatience
	_ = w.send(frame{Kind: kindHello, Protocol: protocol, Version: s.Version, Heeds: true})
	go w.beat(farBeat)
	var mu sync.Mutex
	calls := map[uint64]*farCall{}
	for f, err := w.receive(); err == nil; f, err = w.receive() {
		mu.Lock()
		if f.Kind == kindCall {
			calls[f.Call] = newCall(ctx, w, f)
		}
		c := calls[f.Call]
		mu.Unlock()
		switch {
		case c == nil:
		case f.Kind == kindCall:
			working.Go(func() {
				c.run(s, f)
				mu.Lock()
				defer mu.Unlock()
				delete(calls, f.Call)
			})
		default:
			c.take(f)
		}
	}
}

// farCall is a call under way on the far side.
type farCall struct {
	ctx    context.Context
	cancel context.CancelFunc
	id     uint64
	wire   *wire

	// upload is fed by feed.
	upload *io.PipeReader
	feed   *io.PipeWriter
	// asking keeps the questions of several agents apart.
	asking  sync.Mutex
	answers chan bool
}

func newCall(ctx context.Context, w *wire, f frame) *farCall {
	c := &farCall{id: f.Call, wire: w, answers: make(chan bool, 1)}
	if f.Timeout > 0 {
		c.ctx, c.cancel = context.WithTimeout(ctx, f.Timeout)
	} else {
		c.ctx, c.cancel = context.WithCancel(ctx)
	}
	c.upload, c.feed = io.Pipe()
	context.AfterFunc(c.ctx, func() { c.feed.CloseWithError(c.ctx.Err()) })
	return c
}

// take deals with a later frame of the near side's.
func (c *farCall) take(f frame) {
	switch f.Kind {
	case kindCancel:
		c.cancel()
	case kindItem:
		_, _ = c.feed.Write(f.Item.Data)
	case kindEnd:
		_ = c.feed.Close()
	case kindAnswer:
		select {
		case c.answers <- f.Yes:
		default:
		}
	}
}

func (c *farCall) run(s Server, f frame) {
	defer c.cancel()
	// Confirm stands for Ask, which would promise a terminal on this machine.
	user := api.User{Say: func(text string) { _ = c.wire.send(frame{Kind: kindSay, Call: c.id, Text: text}) }}
	user.Bounds = func() *api.Bounds { return f.Bounds }
	if f.CanAsk {
		user.Confirm = c.ask
	}
	body, err := s.handle(c, f, user)
	if errors.Is(err, context.DeadlineExceeded) {
		err = api.WithCode(api.ExitTimeout, err)
	}
	_ = c.wire.send(frame{Kind: kindResult, Call: c.id, Body: body, Failure: failureOf(err)})
}

func (s Server) handle(c *farCall, f frame, user api.User) (json.RawMessage, error) {
	need, isKnown := api.Declared[f.Verb]
	if !isKnown {
		return nil, fmt.Errorf("its ca, %s, is too old for this; upgrade it there", s.Version)
	}
	here, err := s.Open(c.ctx, need, user)
	if err != nil {
		return nil, err
	}
	result, err := here.Handlers()[f.Verb].Serve(c.ctx, f.Body, api.Stream{Visit: c.emit, Upload: c.upload}, s.Home)
	body, encodeErr := encodeResult(result)
	return body, cmp.Or(err, encodeErr)
}

func (c *farCall) ask(question string) bool {
	c.asking.Lock()
	defer c.asking.Unlock()
	_ = c.wire.send(frame{Kind: kindAsk, Call: c.id, Text: question})
	select {
	case yes := <-c.answers:
		return yes
	case <-c.ctx.Done():
		return false
	}
}

func (c *farCall) emit(i api.Item) error {
	return cmp.Or(c.wire.send(frame{Kind: kindItem, Call: c.id, Item: item{i, pack(i.Outcomes)}}), c.ctx.Err())
}
