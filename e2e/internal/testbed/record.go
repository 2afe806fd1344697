package testbed

import (
	"fmt"
	"runtime"
	"sync"
)

// Record gives run a T outside any test, for a benchmark or a run that is meant to fail.
// If it fails, all that it said is returned, once it has been cleaned up after.
func Record(run func(T)) (complaints []string) {
	r, done := &recorder{}, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range r.cleanups {
				defer cleanup()
			}
		}()
		run(r)
	}()
	<-done
	return r.complaints
}

type recorder struct {
	mu         sync.Mutex
	complaints []string
	cleanups   []func()
}

func (*recorder) Helper()            {}
func (r *recorder) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Logf(format string, args ...any) {
	if r.Failed() {
		r.Errorf(format, args...)
	}
}

func (r *recorder) Failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.complaints) > 0
}

func (r *recorder) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.complaints = append(r.complaints, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}
