// Package archive is the format of an export: one tar stream.
//
//	ca-agent.json   the passport, with the format's version
//	home/...        the session's files, by their paths in the program's home
//	ca-sum.txt      the SHA-256 of all the names and contents before it
package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/names"
	"ca/internal/program"
	"ca/internal/render"
)

const (
	headName, sumName, filePrefix = "ca-agent.json", "ca-sum.txt", "home/"
	// An older ca would drop the restrictions in a version 2.
	version = 2

	// maxBytes and maxFiles bound a session's files, and maxHead its passport.
	maxBytes = 4 << 30
	maxFiles = 100_000
	maxHead  = 1 << 20
)

type head struct {
	Version int `json:"version"`
	api.Passport
}

// CheckSize fails for a session that is past the limits.
func CheckSize(p api.Passport) error {
	if p.Bytes > maxBytes || p.Files > maxFiles {
		return advice.Errorf("the session has %s in %s, and the limit is %d GB in %d; start a smaller one with %s",
			render.Bytes(p.Bytes), render.Count(p.Files, "file"), maxBytes>>30, maxFiles, advice.CA("new", p.Name, "--carry-over"))
	}
	return nil
}

// Write streams a passport, and the files from a home.
func Write(ctx context.Context, to io.Writer, p api.Passport, home string, all []program.File) error {
	out, sum := tar.NewWriter(to), sha256.New()
	add := func(name string, mode, size int64, content io.Reader) error {
		if err := out.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: size, ModTime: time.Now()}); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(sum, "%q %d\n", name, size)
		_, err := io.CopyN(io.MultiWriter(out, sum), content, size)
		return cmp.Or(err, ctx.Err())
	}
	passport, _ := json.Marshal(head{version, p})
	if err := add(headName, 0o600, int64(len(passport)), bytes.NewReader(passport)); err != nil {
		return err
	}
	for _, file := range all {
		path := home + "/" + file.Path
		f, err := files.Open(path)
		if err != nil {
			return err
		}
		size, mode := wholeSize(f, file), int64(0o600)
		if _, runs := files.Executable(path, ""); runs {
			mode = 0o700
		}
		err = add(filePrefix+file.Path, mode, size, io.NewSectionReader(f, 0, size))
		if f.Close(); err != nil {
			return fmt.Errorf("cannot export %s: %w", path, err)
		}
	}
	digest := hex.EncodeToString(sum.Sum(nil))
	return cmp.Or(add(sumName, 0o600, int64(len(digest)), strings.NewReader(digest)), out.Close())
}

// wholeSize leaves out a transcript's last line, if that is still being written.
func wholeSize(f files.File, file program.File) int64 {
	size := f.Size
	if file.Transcript != "" {
		_ = logtail.Back(f, f.Size, f.Size, 1<<10, func(l logtail.Line) bool {
			if l.Open {
				size = l.Start
			}
			return false
		})
	}
	return size
}

// Reader takes an archive apart.
type Reader struct {
	api.Passport
	in  *tar.Reader
	sum hash.Hash
}

func damaged(format string, args ...any) error {
	return api.Errorf(api.ExitUsage, "nothing was imported: "+format+"; make the archive again with `ca export`", args...)
}

// Open reads as far as the passport, and checks that.
func Open(from io.Reader) (*Reader, error) {
	r := &Reader{in: tar.NewReader(from), sum: sha256.New()}
	entry, err := r.in.Next()
	if err != nil || entry.Name != headName || entry.Size > maxHead {
		return nil, damaged("this is not an export of ca's, or it is still compressed")
	}
	var h head
	text, err := io.ReadAll(r.content(entry))
	if err == nil {
		err = json.Unmarshal(text, &h)
	}
	id, isID := program.ParseID(h.Session)
	switch {
	case h.Version > version:
		return nil, api.Errorf(api.ExitUsage, "nothing was imported: a newer ca made this archive (format %d); upgrade ca", h.Version)
	case err != nil:
		return nil, damaged("%s cannot be read (%v)", headName, err)
	case !names.Valid(h.Name) || h.Session != "" && (!isID || id != h.Session) || !filepath.IsAbs(h.Workspace) || !filepath.IsAbs(h.Cwd):
		return nil, damaged("%s has a bad name, session or folder", headName)
	}
	r.Passport = h.Passport
	return r, api.WithCode(api.ExitUsage, CheckSize(r.Passport))
}

func (r *Reader) content(entry *tar.Header) io.Reader {
	_, _ = fmt.Fprintf(r.sum, "%q %d\n", entry.Name, entry.Size)
	return io.TeeReader(r.in, r.sum)
}

// Unpack writes the files into an empty folder, and returns their paths in it once the whole
// archive has proved sound.
func (r *Reader) Unpack(ctx context.Context, dir string) (paths []string, _ error) {
	for left := int64(maxBytes); ctx.Err() == nil; {
		entry, err := r.in.Next()
		if err != nil {
			return nil, damaged("the archive ends too soon (%v)", err)
		}
		if entry.Name == sumName {
			if digest, _ := io.ReadAll(io.LimitReader(r.in, 100)); string(digest) != hex.EncodeToString(r.sum.Sum(nil)) {
				return nil, damaged("the archive has been damaged or changed")
			}
			// The writer is not left waiting to hand over the end mark.
			_, _ = r.in.Next()
			return paths, nil
		}
		path, isFile := strings.CutPrefix(entry.Name, filePrefix)
		left -= entry.Size
		switch {
		case !isFile || entry.Typeflag != tar.TypeReg || !filepath.IsLocal(path) || path != filepath.Clean(path):
			return nil, damaged("%.100q is no file of a session", entry.Name)
		case left < 0 || len(paths) == maxFiles:
			return nil, damaged("the archive is past the limit of %d GB in %d files", maxBytes>>30, maxFiles)
		}
		if err := r.unpackOne(entry, filepath.Join(dir, path)); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return nil, ctx.Err()
}

func (r *Reader) unpackOne(entry *tar.Header, path string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	var f *os.File
	if err == nil {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(entry.Mode&0o100))
	}
	if err == nil {
		_, err = io.Copy(f, r.content(entry))
		err = cmp.Or(err, f.Close())
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrExist):
		return damaged("%.100q is cut short, or is there twice", entry.Name)
	case err != nil:
		return fmt.Errorf("nothing was imported: %w", err)
	}
	return nil
}
