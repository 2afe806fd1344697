package copilot

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"ca/internal/files"
)

// Copilot's logs reach gigabytes and have lines of megabytes. The readers
// here take a limit, and keep only the two ends of a longer line.

// endSize is how much of each end of an over-long line is kept.
const endSize = 1 << 10

// line is one line without its newline. The slices are valid only during the
// call that they are passed to.
type line struct {
	// head is the whole line, unless tail is set.
	head, tail []byte
	start, end int64
	// open is true for a last line that has no newline yet.
	open bool
}

func readLine(r io.ReaderAt, start, end int64, limit int) (line, error) {
	l := line{start: start, end: end}
	if end-start <= int64(limit) {
		l.head = make([]byte, end-start)
		_, err := r.ReadAt(l.head, start)
		return l, err
	}
	l.head, l.tail = make([]byte, endSize), make([]byte, endSize)
	_, headErr := r.ReadAt(l.head, start)
	_, tailErr := r.ReadAt(l.tail, end-endSize)
	return l, errors.Join(headErr, tailErr)
}

const blockSize = 64 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// errTooFar means that a backward scan ran out of budget.
var errTooFar = errors.New("nothing conclusive near the end of the file")

// scanBack visits the lines before size, last first, until visit returns
// false. It skips empty lines, and reads at most budget bytes.
func scanBack(r io.ReaderAt, size, budget int64, limit int, visit func(line) bool) error {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	// Most scans end within a few lines, so the first read is small.
	step := int64(4 << 10)
	for pos, end := size, size; pos > 0; step = blockSize {
		if size-pos >= budget {
			return errTooFar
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
				l, err := line{start: start, end: end}, error(nil)
				if end <= pos+n && end-start <= int64(limit) {
					l.head = buf[start-pos : end-pos]
				} else if l, err = readLine(r, start, end, limit); err != nil {
					return err
				}
				if l.open = end == size; !visit(l) {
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

// scanForward visits every line between two offsets, empty ones too.
func scanForward(r io.ReaderAt, from, size int64, limit int, visit func(line) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(r, from, size-from), int(min(size-from, blockSize)))
	for start := from; start < size; {
		part, err := in.ReadSlice('\n')
		l := line{head: bytes.TrimSuffix(part, []byte("\n")), start: start, end: start + int64(len(part))}
		long := errors.Is(err, bufio.ErrBufferFull) || len(l.head) > limit
		for errors.Is(err, bufio.ErrBufferFull) {
			part, err = in.ReadSlice('\n')
			l.end += int64(len(part))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		open := err != nil
		if start = l.end; !open {
			l.end--
		}
		if long {
			if l, err = readLine(r, l.start, l.end, limit); err != nil {
				return err
			}
		}
		l.open = open
		if err := visit(l); err != nil || open {
			return err
		}
	}
	return nil
}

// Tail reads what is appended to a file. It opens the file afresh each time,
// since Copilot truncates, rewrites and replaces its logs.
type Tail struct {
	path   string
	offset int64
	// seen is the bytes just before offset. If they change, so has the file.
	seen []byte
}

// NewTail starts at the beginning of a file, which need not exist yet.
func NewTail(path string) *Tail { return &Tail{path: path} }

func (t *Tail) before(f files.File, offset int64) []byte {
	buf := make([]byte, min(offset, 160))
	n, _ := f.ReadAt(buf, offset-int64(len(buf)))
	return buf[:n]
}

// seekAfter moves past the last whole line that found accepts, or to the
// beginning if there is none.
func (t *Tail) seekAfter(found func(line) bool) {
	t.offset, t.seen = 0, nil
	f, err := files.Open(t.path)
	if err != nil {
		return
	}
	defer f.Close()
	_ = scanBack(f, f.Size, f.Size, maxEventLine, func(l line) bool {
		if !l.open && found(l) {
			t.offset, t.seen = l.end+1, t.before(f, l.end+1)
		}
		return t.offset == 0
	})
}

func (t *Tail) seekEnd() { t.seekAfter(func(line) bool { return true }) }

// next visits the whole lines added since the last call. If the file was
// rewritten it visits none and returns true, and the caller must seek.
func (t *Tail) next(limit int, visit func(line)) (rewritten bool) {
	f, err := files.Open(t.path)
	if err != nil {
		return false
	}
	defer f.Close()
	if f.Size < t.offset || !slices.Equal(t.before(f, t.offset), t.seen) {
		return true
	}
	if f.Size == t.offset {
		return false
	}
	_ = scanForward(f, t.offset, f.Size, limit, func(l line) error {
		if !l.open {
			visit(l)
			t.offset = l.end + 1
		}
		return nil
	})
	t.seen = t.before(f, t.offset)
	return false
}
