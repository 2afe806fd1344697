package files

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// One folder has many spellings: through symlinks and mounts, and on a Mac in
// any case and Unicode form. So paths are compared by what they lead to.

// Compare reports whether two paths name one place. An error means that one of
// them could not be read, so that nobody can tell.
func Compare(a, b string) (same bool, err error) {
	if a == b || a == "" || b == "" {
		return a == b, nil
	}
	first, firstErr := stat(a)
	second, secondErr := stat(b)
	switch {
	case firstErr == nil && secondErr == nil:
		return os.SameFile(first, second), nil
	case absent(firstErr) && absent(secondErr):
		// A folder that is yet to be made has only its spelling.
		return Real(a) == Real(b), nil
	case absent(firstErr) || absent(secondErr):
		return false, nil
	}
	return false, cmp.Or(firstErr, secondErr)
}

// Same reports whether two paths are known to name one place.
func Same(a, b string) bool {
	same, _ := Compare(a, b)
	return same
}

// Differ reports whether two paths are known to name two places.
func Differ(a, b string) bool {
	same, err := Compare(a, b)
	return !same && err == nil
}

func stat(path string) (os.FileInfo, error) {
	info, err := Within(Patience, func() (os.FileInfo, error) { return os.Stat(path) })
	if err != nil {
		return nil, folderError(path, err)
	}
	return info, nil
}

func absent(err error) bool { return Missing(err) || errors.Is(err, unix.ENOTDIR) }

// Under returns path relative to root, if it is spelled as root or as lying
// inside it. It reads nothing.
func Under(root, path string) (string, bool) {
	rel, err := filepath.Rel(root, path)
	return rel, err == nil && rel != ".." && !strings.HasPrefix(rel, "../")
}

// Inside is Under for any spelling of either.
func Inside(root, path string) (string, bool) {
	if rel, under := Under(root, path); under || !filepath.IsAbs(root) || !filepath.IsAbs(path) {
		return rel, under
	}
	path = Real(path)
	wanted, err := stat(root)
	if err != nil {
		return Under(Real(root), path)
	}
	for dir := path; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := stat(dir); err == nil && os.SameFile(info, wanted) {
			return Under(dir, path)
		}
	}
	return "", false
}

// Real resolves the symlinks in as much of path as exists.
func Real(path string) string {
	resolved, err := Within(Patience, func() (string, error) { return resolve(filepath.Clean(path)), nil })
	if err != nil {
		return path
	}
	return resolved
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(resolve(parent), filepath.Base(path))
}

// Folders is a set of folders that finds each under any spelling, at the cost of one stat.
type Folders struct {
	byName map[string]bool
	byID   func() map[fileID]string
}

type fileID struct{ device, inode uint64 }

// idOf is false for a folder that cannot be read.
func idOf(dir string) (fileID, bool) {
	info, err := stat(dir)
	if err != nil {
		return fileID{}, false
	}
	st, _ := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(st.Dev), st.Ino}, true //nolint:unconvert,nolintlint // Its type differs on a Mac.
}

// NewFolders reads nothing until a spelling is not found as it is.
func NewFolders(dirs []string) Folders {
	f := Folders{byName: map[string]bool{}}
	for _, dir := range dirs {
		f.byName[dir] = true
	}
	f.byID = sync.OnceValue(func() map[fileID]string {
		byID := map[fileID]string{}
		for _, dir := range dirs {
			if id, exists := idOf(dir); exists {
				byID[id] = dir
			}
		}
		return byID
	})
	return f
}

// Find returns the member that an absolute path names, or "".
func (f Folders) Find(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	if clean := filepath.Clean(path); f.byName[clean] {
		return clean
	}
	if id, exists := idOf(path); exists {
		return f.byID()[id]
	}
	// A folder that is gone has only its spelling.
	if resolved := Real(path); f.byName[resolved] {
		return resolved
	}
	return ""
}
