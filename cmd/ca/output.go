package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/term"
)

// results is standard output. It keeps the first failure for the end of the
// command, so that no single print has to check for one.
type results struct {
	to  io.Writer
	mu  sync.Mutex
	err error
}

func (r *results) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		_, r.err = r.to.Write(p)
	}
	return len(p), nil
}

// broken reports whether nothing more can be written.
func (r *results) broken() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err != nil
}

// unwanted reports whether the reader has had enough, as `head` has.
func (r *results) unwanted() bool { return r.broken() && errors.Is(r.err, syscall.EPIPE) }

// failure returns why results that someone wanted were lost.
func (r *results) failure() error {
	if !r.broken() || r.unwanted() {
		return nil
	}
	return fmt.Errorf("cannot write the result: %w; check where the output goes, and its free space", r.err)
}

// width returns how many columns a table may take, or 0 for any number, as in a pipe.
func (a *app) width() int {
	columns, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return max(columns, 0)
}
