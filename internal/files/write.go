package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Write replaces path with data, so that a reader or a crash sees the old
// content or the new, never a mix.
func Write(path string, data []byte) error { return WriteFrom(path, content(data)) }

// WriteFrom is Write for content that is streamed. A new file is private. An
// existing one keeps its mode, and a symlink to it stays a symlink.
func WriteFrom(path string, fill func(io.Writer) error) error {
	return writeError(path, replace(Real(path), fill, (*os.File).Sync))
}

// WriteCache is Write for data that can be worked out again. It does not wait
// for the disk, so a power cut may leave the file empty.
func WriteCache(path string, data []byte) error {
	return writeError(path, replace(path, content(data), func(*os.File) error { return nil }))
}

// Copy is Write for the content of another file. If that is executable, so is the copy.
func Copy(from, to string) error {
	f, err := Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	err = WriteFrom(to, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(f, 0, f.Size))
		return err
	})
	if err == nil && unix.Access(from, unix.X_OK) == nil {
		return os.Chmod(to, 0o700)
	}
	return err
}

func content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w; check its folder's space and permissions", path, cause(err))
}

func replace(path string, fill func(io.Writer) error, sync func(*os.File) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(tmp.Name()) }()
	if old, statErr := os.Stat(path); statErr == nil {
		// Some cloud file systems have no modes to keep.
		_ = tmp.Chmod(old.Mode().Perm())
	}
	buffered := bufio.NewWriter(tmp)
	if err := errors.Join(fill(buffered), buffered.Flush(), sync(tmp), tmp.Close()); err != nil {
		return err
	}
	if err := os.Rename(tmp.Name(), path); err != nil {
		return err
	}
	if d, err := os.Open(dir); err == nil {
		_ = sync(d)
		_ = d.Close()
	}
	return nil
}

// cause drops the name of the temporary file, which means nothing to a user.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Remove deletes a file. One that is already gone is success.
func Remove(path string) error {
	if err := os.Remove(path); err != nil && !Missing(err) {
		return err
	}
	return nil
}

// Scratch returns a private file that has no name, for a child's output. Unlike a pipe
// it outlasts the reader, so what the child leaves running can go on writing.
func Scratch() (*os.File, error) {
	f, err := os.CreateTemp("", "ca-output-*")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file: %w; check TMPDIR", err)
	}
	return f, os.Remove(f.Name())
}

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
