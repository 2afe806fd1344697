package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ca/internal/files"
)

// Reader reads the journal from its oldest entry on, across rotation,
// truncation and replacement.
type Reader struct {
	journal Journal
	// open holds the earlier file and the current one. The earlier stays open
	// because a writer that opened it before a rotation may still append.
	open []*segment
}

type segment struct {
	file *os.File
	// info tells the file from others, whatever it is renamed to.
	info   os.FileInfo
	offset int64
}

// Reader returns a reader. The journal need not exist yet.
func (j Journal) Reader() *Reader { return &Reader{journal: j} }

// Next visits the entries that it has not visited before.
func (r *Reader) Next(visit func(Entry)) {
	r.track(r.journal.earlier())
	r.track(r.journal.path)
	for _, s := range r.open {
		s.read(visit)
	}
	for len(r.open) > 2 {
		_ = r.open[0].file.Close()
		r.open = r.open[1:]
	}
}

// Close releases the files.
func (r *Reader) Close() {
	for _, s := range r.open {
		_ = s.file.Close()
	}
}

// track opens the file now at path, unless it is open already.
func (r *Reader) track(path string) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || !r.isNews(path, info) {
		_ = f.Close()
		return
	}
	r.open = append(r.open, &segment{file: f, info: info})
}

func (r *Reader) isNews(path string, info os.FileInfo) bool {
	if path == r.journal.earlier() && len(r.open) == 2 {
		// If the current file has not been rotated, the earlier one was at most replaced by hand.
		if now, err := os.Stat(r.journal.path); err == nil && os.SameFile(r.open[1].info, now) {
			return false
		}
	}
	return !slices.ContainsFunc(r.open, func(s *segment) bool { return os.SameFile(s.info, info) })
}

func (s *segment) read(visit func(Entry)) {
	info, err := s.file.Stat()
	if err != nil || info.Size() == s.offset {
		return
	}
	if info.Size() < s.offset {
		s.offset = 0
	}
	in := bufio.NewReader(io.NewSectionReader(s.file, s.offset, info.Size()-s.offset))
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		s.offset += int64(len(line))
		var e Entry
		if json.Unmarshal(line, &e) == nil {
			visit(e)
		}
	}
}

// Renames are the journal's Rename entries, oldest first.
type Renames []Entry

// Renames parses only the lines that may be one.
func (j Journal) Renames() (all Renames) {
	for _, path := range []string{j.earlier(), j.path} {
		data, _ := files.Read(path, 2*j.maxSize)
		for line := range bytes.Lines(data) {
			if !bytes.Contains(line, []byte(`"kind":"`+Rename)) {
				continue
			}
			if e := (Entry{}); json.Unmarshal(line, &e) == nil && e.Kind == Rename {
				all = append(all, e)
			}
		}
	}
	return all
}

// AgentOf returns the name that an entry's agent has now.
func (all Renames) AgentOf(e Entry) string {
	name := e.Agent
	for _, rename := range all {
		if rename.Previous == name && !rename.Time.Before(e.Time) {
			name = rename.Agent
		}
	}
	return name
}
