// Package files reads and writes files in ways that cannot hang or tear.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is a regular file open for reading. It is a bare descriptor because
// os.File spends several more system calls on each open, and one listing of
// a large fleet opens a thousand files.
type File struct {
	fd int
	// Stamp is the file's when it was opened.
	Stamp
}

// Stamp changes whenever a file is written to.
type Stamp struct {
	Size int64 `json:"size"`
	// Modified is in nanoseconds since 1970.
	Modified int64 `json:"modified"`
}

// StampOf returns the stamp of the file at path.
func StampOf(path string) (Stamp, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return Stamp{st.Size, st.Mtim.Nano()}, err
}

// Open opens a regular file, and refuses a FIFO, device or folder at once.
func Open(path string) (File, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if errors.Is(err, unix.EINTR) {
		return Open(path)
	}
	if err != nil {
		return File{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var st unix.Stat_t
	err = unix.Fstat(fd, &st)
	if err == nil && st.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errors.New("not a regular file")
	}
	if err != nil {
		_ = unix.Close(fd)
		return File{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return File{fd, Stamp{st.Size, st.Mtim.Nano()}}, nil
}

// Fd returns the descriptor, for lock queries.
func (f File) Fd() int { return f.fd }

// Close releases the descriptor.
func (f File) Close() { _ = unix.Close(f.fd) }

// ReadAt implements io.ReaderAt.
func (f File) ReadAt(p []byte, offset int64) (int, error) {
	total := 0
	for total < len(p) {
		n, err := unix.Pread(f.fd, p[total:], offset+int64(total))
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return total, err
		case n == 0:
			return total, io.EOF
		default:
			total += n
		}
	}
	return total, nil
}

// Read returns a regular file's bytes, unless there are more than limit.
func Read(path string, limit int64) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Size > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KB", path, limit>>10)
	}
	data := make([]byte, f.Size)
	n, err := f.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data[:n], nil
}

// Text decodes a file that a person saved: UTF-8, or what its BOM says.
func Text(data []byte) string {
	if len(data) == 0 || data[0] < 0xef {
		return string(data)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return string(data)
	}
	return string(text)
}

// Names lists a folder, unsorted. A missing folder is empty.
func Names(dir string) ([]string, error) {
	// O_DIRECTORY keeps a FIFO in the folder's place from blocking the open.
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

// Stems returns the names in a folder that have a suffix, with that taken off.
func Stems(dir, suffix string) (stems []string, _ error) {
	names, err := Names(dir)
	for _, name := range names {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			stems = append(stems, stem)
		}
	}
	return stems, err
}

// Missing reports whether err means that the file is not there. A refusal
// such as macOS's EPERM on a cloud folder is not that.
func Missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// Exists reports whether something is at path.
func Exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }

// LastRead returns a file's access time. A terminal's is that of its last key.
func LastRead(path string) (time.Time, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return time.Unix(st.Atim.Unix()), err
}

// IsLocked reports whether some process has the file under an exclusive flock.
func IsLocked(path string) bool {
	f, err := Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(unix.Flock(f.Fd(), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// UnchangedSince reports whether a file was there as it is at a time. Unlike its time of
// modification, that of its last change cannot be set by an installer.
func UnchangedSince(path string, t time.Time) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) == nil && time.Unix(st.Ctim.Unix()).Before(t)
}

// DecodeJSON reads JSON as the standard library does, but faster. A
// listing decodes several of ca's own files for each agent.
func DecodeJSON[Pointer any](data []byte, value Pointer) error { return json.Unmarshal(data, value) }
