package copilot

import (
	"encoding/json"
	"io"
	"iter"
	"slices"

	"ca/internal/logtail"
	"ca/internal/program/kit"
)

// Reading the text of an event that is too long to hold.

var (
	firstText    = kit.LazyRegexp(`[{,] ?"(content|summary|message|arguments)": ?(\{ ?"\w+": ?)?"`)
	nextArgument = kit.LazyRegexp(`^"(, ?"\w+": ?[^"{\[]*?)*, ?"\w+": ?"`)
)

// pieces decodes an over-long line's text, or each of a tool's arguments, a part at a time.
func pieces(r io.ReaderAt, l logtail.Line) iter.Seq[string] {
	return func(yield func(string) bool) {
		at := firstText().FindSubmatchIndex(l.Head)
		if at == nil {
			return
		}
		hasSeveral, buffer := at[4] >= 0, make([]byte, min(maxEventLine, l.End-l.Start))
		read := func(from, size int64) []byte {
			n, _ := r.ReadAt(buffer[:min(size, int64(len(buffer)), l.End-from)], from)
			return buffer[:n]
		}
		for from := l.Start + int64(at[1]); from < l.End; {
			raw := read(from, maxEventLine)
			length, closed := wholeCharacters(raw)
			var text string
			if length == 0 && !closed || json.Unmarshal(slices.Concat([]byte(`"`), raw[:length], []byte(`"`)), &text) != nil || !yield(text) {
				return
			}
			from += int64(length)
			if closed {
				next := nextArgument().Find(read(from, 256))
				if !hasSeveral || next == nil || !yield("\n") {
					return
				}
				from += int64(len(next))
			}
		}
	}
}

// wholeCharacters returns how much of the inside of a JSON string can be decoded
// by itself, and whether the string ends there.
func wholeCharacters(raw []byte) (length int, closed bool) {
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			return i, true
		case c == '\\':
			// The second half of a surrogate pair goes with the first.
			if rest := raw[i+1:]; len(rest) >= 3 && (rest[0] != 'u' || rest[1]|0x20 != 'd' || rest[2]|0x20 < 'c') {
				length = i
			}
			if i++; i < len(raw) && raw[i] == 'u' {
				i += 4
			}
		case c&0xc0 != 0x80:
			length = i
		}
	}
	return length, false
}
