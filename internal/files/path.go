package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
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

// headStart is how long Each leaves the work to one goroutine for each core. Those
// cost far less than one for each item, but a few stalled reads would stop them all.
const headStart = 100 * time.Millisecond

// Each runs read on all the items side by side, and returns the results in
// order. For an item that takes longer than limit, hung gives the result.
func Each[T, R any](items []T, limit time.Duration, read, hung func(T) R) []R {
	var (
		taken atomic.Int64
		mu    sync.Mutex
		over  bool
	)
	results, arrived, left := make([]R, len(items)), make([]bool, len(items)), len(items)
	allDone := make(chan struct{})
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(items); i = int(taken.Add(1)) - 1 {
			value := read(items[i])
			mu.Lock()
			if !over {
				results[i], arrived[i] = value, true
				if left--; left == 0 {
					close(allDone)
				}
			}
			mu.Unlock()
		}
	}
	workFor := func(workers int, d time.Duration) {
		for range min(workers, len(items)-int(taken.Load())) {
			go work()
		}
		select {
		case <-allDone:
		case <-time.After(d):
		}
	}
	if len(items) > 0 {
		workFor(runtime.GOMAXPROCS(0), headStart)
		workFor(len(items), limit)
	}
	mu.Lock()
	defer mu.Unlock()
	over = true
	for i, item := range items {
		if !arrived[i] {
			results[i] = hung(item)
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

// Resolve makes a path absolute: from home if it starts with ~, and otherwise from base. It
// leaves an empty one empty.
func Resolve(path, base, home string) string {
	switch {
	case path == "":
		return ""
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Disk is a file system. Its Device is set only if it IsFull.
type Disk struct {
	Device uint64
	IsFull bool
}

// DiskOf returns the file system that holds a folder. It is not full if that cannot be told.
func DiskOf(dir string) Disk {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || !isFull(&fs, os.Geteuid() == 0) {
		return Disk{}
	}
	id, _ := idOf(dir)
	return Disk{id.device, true}
}

// isFull reports whether a file system is out of blocks or of inodes. Some count neither.
func isFull(fs *unix.Statfs_t, asRoot bool) bool {
	const leastBytes = 1 << 20
	free := fs.Bavail
	if asRoot {
		// Only root may use the blocks that are kept back.
		free = fs.Bfree
	}
	return fs.Blocks > 0 && free*uint64(fs.Bsize) < leastBytes || fs.Files > 0 && fs.Ffree == 0
}
