// Package logtail reads logs that reach gigabytes and have lines of megabytes,
// in constant memory. Each reader takes a limit, and keeps only the two ends of
// a longer line.
package logtail

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"sync"

	"ca/internal/files"
)

// endSize is how much of each end of an over-long line is kept.
const endSize = 1 << 10

// Line is one line without its newline. The slices are valid only during the
// call that they are passed to.
type Line struct {
	// Head is the whole line, unless it is over the limit. Then Head and Tail
	// are its two ends.
	Head, Tail []byte
	// Start and End are its offsets in the file.
	Start, End int64
	// Open is true for a last line that has no newline yet.
	Open bool
}

func readLine(r io.ReaderAt, start, end int64, limit int) (Line, error) {
	l := Line{Start: start, End: end}
	if end-start <= int64(limit) {
		l.Head = make([]byte, end-start)
		_, err := r.ReadAt(l.Head, start)
		return l, err
	}
	l.Head, l.Tail = make([]byte, endSize), make([]byte, endSize)
	_, headErr := r.ReadAt(l.Head, start)
	_, tailErr := r.ReadAt(l.Tail, end-endSize)
	return l, errors.Join(headErr, tailErr)
}

const blockSize = 64 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// ErrTooFar means that a backward scan ran out of budget.
var ErrTooFar = errors.New("nothing conclusive near the end of the file")

// Back visits the lines before size, last first, until visit returns
// false. It skips empty lines, and reads at most budget bytes.
func Back(r io.ReaderAt, size, budget int64, limit int, visit func(Line) bool) error {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	// Most scans end within a few lines, so the first read is small.
	step := int64(4 << 10)
	for pos, end := size, size; pos > 0; step = blockSize {
		if size-pos >= budget {
			return ErrTooFar
		}
		n := min(step, pos)
		pos -= n
		buf := block[:n]
		if _, err := r.ReadAt(buf, pos); err != nil {
			return err
		}
		for rest := buf; ; {
			i := bytes.LastIndexByte(rest, '\n')
			if i < 0 && pos > 0 {
				break
			}
			if start := pos + int64(i) + 1; start < end {
				l, err := Line{Start: start, End: end}, error(nil)
				if end <= pos+n && end-start <= int64(limit) {
					l.Head = buf[start-pos : end-pos]
				} else if l, err = readLine(r, start, end, limit); err != nil {
					return err
				}
				l.Open = end == size
				if !visit(l) {
					return nil
				}
			}
			if i < 0 {
				break
			}
			rest, end = rest[:i], pos+int64(i)
		}
	}
	return nil
}

// Forward visits every line between two offsets, empty ones too.
func Forward(r io.ReaderAt, from, size int64, limit int, visit func(Line) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(r, from, size-from), int(min(size-from, blockSize)))
	for start := from; start < size; {
		part, err := in.ReadSlice('\n')
		l := Line{Head: bytes.TrimSuffix(part, []byte("\n")), Start: start, End: start + int64(len(part))}
		long := errors.Is(err, bufio.ErrBufferFull) || len(l.Head) > limit
		for errors.Is(err, bufio.ErrBufferFull) {
			part, err = in.ReadSlice('\n')
			l.End += int64(len(part))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		open := err != nil
		start = l.End
		if !open {
			l.End--
		}
		if long {
			l, err = readLine(r, l.Start, l.End, limit)
			if err != nil {
				return err
			}
		}
		l.Open = open
		if err := visit(l); err != nil || open {
			return err
		}
	}
	return nil
}

// Last yields the lines at the end of a file as Back visits them. A file that cannot be read has none.
func Last(path string, budget int64, limit int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		if f, err := files.Open(path); err == nil {
			defer f.Close()
			_ = Back(f, f.Size, budget, limit, yield)
		}
	}
}

// Copy writes a line of r and a newline. An over-long line is read again, and any other is its Head.
func (l Line) Copy(w io.Writer, r io.ReaderAt) (err error) {
	if l.Tail == nil {
		_, err = w.Write(l.Head)
	} else {
		_, err = io.Copy(w, io.NewSectionReader(r, l.Start, l.End-l.Start))
	}
	_, endErr := io.WriteString(w, "\n")
	return cmp.Or(err, endErr)
}
