package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Patience is how long a folder gets to answer. A stalled network or cloud
// drive blocks a system call for good, and nothing can cancel it.
const Patience = 3 * time.Second

// ErrHung marks a read that was given up on.
var ErrHung = errors.New("did not answer in time")

// Within runs read, and abandons it after limit.
func Within[T any](limit time.Duration, read func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case r := <-done:
		return r.value, r.err
	case <-timer.C:
		var zero T
		return zero, ErrHung
	}
}

// Each runs read on all the items side by side, and returns the results in
// order. For an item that takes longer than limit, hung gives the result.
func Each[T, R any](items []T, limit time.Duration, read, hung func(T) R) []R {
	type result struct {
		index int
		value R
	}
	done := make(chan result, len(items))
	for i, item := range items {
		go func() { done <- result{i, read(item)} }()
	}
	results, arrived := make([]R, len(items)), make([]bool, len(items))
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for range items {
		select {
		case r := <-done:
			results[r.index], arrived[r.index] = r.value, true
		case <-timer.C:
			for i, item := range items {
				if !arrived[i] {
					results[i] = hung(item)
				}
			}
			return results
		}
	}
	return results
}

// CheckDir returns nil if dir is a folder that can be listed. Missing is true
// of the error only when the folder is really absent.
func CheckDir(dir string) error {
	_, err := Within(Patience, func() ([]string, error) {
		f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return f.Readdirnames(1)
	})
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	return folderError(dir, err)
}

// folderError explains the two errors that a Mac gives for a cloud folder.
func folderError(dir string, err error) error {
	advice := ""
	switch {
	case errors.Is(err, unix.EPERM):
		advice = " (on macOS, give Full Disk Access to tmux and your terminal, and for a service to ca itself)"
	case errors.Is(err, unix.EDEADLK):
		advice = " (on macOS, its files are online only: make them available offline, or run `ca service install` again)"
	}
	return fmt.Errorf("%s: %w%s", dir, cause(err), advice)
}

// Executable finds a program as a shell with that PATH would. exec.LookPath
// knows only this process's PATH, and an agent's is often another.
func Executable(name, path string) (string, bool) {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, dir := range filepath.SplitList(path) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, file := range candidates {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && unix.Access(file, unix.X_OK) == nil {
			return file, true
		}
	}
	return "", false
}
