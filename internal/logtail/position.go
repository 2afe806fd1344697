package logtail

import (
	"errors"
	"hash/crc32"

	"ca/internal/files"
)

// Position is a place in a log, just after a whole line. It can be stored, and
// another process can go on from it. The zero value is the beginning.
type Position struct {
	Offset int64 `json:"offset,omitempty"`
	// Sum is of the bytes just before Offset. If they change, the log has been
	// truncated, rewritten or replaced.
	Sum uint32 `json:"sum,omitempty"`
	// Stamp is the file's when it was last read to its end.
	Stamp files.Stamp `json:"stamp,omitzero"`
}

// ErrRewritten means that a position is no longer in the log.
var ErrRewritten = errors.New("the log was rewritten")

// sumSize is enough to cover a line's id and time.
const sumSize = 160

// Near returns a position at any offset of f, as for skipping ahead. The first line
// read from there may be only the end of one.
func Near(f files.File, offset int64) Position {
	buf := make([]byte, min(offset, sumSize))
	n, _ := f.ReadAt(buf, offset-int64(len(buf)))
	return Position{Offset: offset, Sum: crc32.ChecksumIEEE(buf[:n])}
}

// After returns the position that follows a whole line of f.
func After(f files.File, l Line) Position { return Near(f, l.End+1) }

// Current reports whether the log is as it was when p was taken. It costs one
// system call, which is all that a look at a quiet log should.
func (p Position) Current(path string) bool {
	stamp, err := files.StampOf(path)
	return err == nil && stamp == p.Stamp
}

// Advance visits the whole lines of f after p, and moves p past them.
func (p *Position) Advance(f files.File, limit int, visit func(Line)) error {
	return p.Walk(f, limit, func(l Line) error { visit(l); return nil })
}

// Walk is Advance for a visit that can end it, by failing.
func (p *Position) Walk(f files.File, limit int, visit func(Line) error) error {
	if f.Size < p.Offset || Near(f, p.Offset).Sum != p.Sum {
		return ErrRewritten
	}
	offset := p.Offset
	err := Forward(f, offset, f.Size, limit, func(l Line) error {
		if l.Open {
			return nil
		}
		offset = l.End + 1
		return visit(l)
	})
	*p = Near(f, offset)
	if err == nil {
		p.Stamp = f.Stamp
	}
	return err
}
