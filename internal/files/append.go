package files

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Rotated returns where Append moves a log that is full.
func Rotated(path string) string { return path + ".1" }

// Append adds a line to a private log that several processes share. Past
// maxSize the log takes the place of the one rotated before it.
func Append(path string, line []byte, maxSize int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	// A write cut short by a full disk must not spoil the next line too.
	last := []byte{'\n'}
	if _, err := f.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	// One write, so that lines from several processes do not mix.
	_, err = f.Write(append(line, '\n'))
	if info.Size() >= maxSize {
		rotate(path, maxSize)
	}
	return err
}

func rotate(path string, maxSize int64) {
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	defer func() { _ = lock.Unlock() }()
	if info, err := os.Stat(path); err == nil && info.Size() >= maxSize {
		_ = os.Rename(path, Rotated(path))
	}
}
