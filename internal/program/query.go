package program

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"ca/internal/api"
)

// MaxQuery is the most bytes that a search may look for.
const MaxQuery = 16 << 10

// Query is a search, ready to match.
type Query struct {
	api.Search
	pattern *regexp.Regexp
	// clue is in the JSON of every text that matches, once both are flattened.
	clue []byte
}

// NewQuery checks and compiles a search.
func NewQuery(search api.Search) (*Query, error) {
	// An accent may be written as part of its letter, or after it.
	expr := norm.NFC.String(search.Text)
	switch {
	case strings.TrimSpace(expr) == "":
		return nil, errors.New("there is no text to search for")
	case len(expr) > MaxQuery:
		return nil, fmt.Errorf("the text to search for is over %d KB; give a part of it", MaxQuery>>10)
	case !utf8.ValidString(expr):
		return nil, errors.New("the text to search for is not UTF-8; convert it first, as with iconv")
	case !search.Regexp:
		expr = regexp.QuoteMeta(expr)
	}
	tree, err := syntax.Parse(expr, syntax.Perl|syntax.FoldCase)
	if err != nil {
		return nil, fmt.Errorf("%w; mend it, or leave out -E to search for it as it is", err)
	}
	pattern, err := regexp.Compile("(?im)" + expr)
	return &Query{search, pattern, flatten(nil, []byte(clueIn(tree)))}, err
}

// clueIn returns the longest run of characters that every match has, and that
// JSON never escapes. It ends at a colon, since ca puts one after a tool's name.
func clueIn(re *syntax.Regexp) (longest string) {
	var runs []string
	switch re.Op {
	case syntax.OpLiteral:
		endsRun := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&':`, r) }
		runs = strings.FieldsFunc(string(re.Rune), endsRun)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			runs = append(runs, clueIn(part))
		}
	}
	for _, run := range runs {
		run = strings.TrimSpace(run)
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// flatten sets the bit that tells ASCII's capitals from its small letters in
// every byte, eight at a time. That also makes some other bytes alike.
func flatten(buffer, text []byte) []byte {
	buffer = append(buffer[:0], text...)
	rest := buffer
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return buffer
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// MayMatch rules out most JSON that holds no match, far faster than decoding it.
func (q *Query) MayMatch(json []byte) bool {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = flatten(*buffer, json)
	return bytes.Contains(*buffer, q.clue)
}

// MayMatchIn is MayMatch for JSON that is too long to hold.
func (q *Query) MayMatchIn(r io.ReaderAt, from, to int64) bool {
	const window = 4 * MaxQuery
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], window)
	for ; from < to; from += window - MaxQuery {
		part := (*buffer)[:min(window, to-from)]
		if n, _ := r.ReadAt(part, from); bytes.Contains(flatten(part, part[:n]), q.clue) {
			return true
		}
	}
	return false
}

// The bytes of an excerpt before and after the start of its match.
const excerptBefore, excerptAfter = 40, 200

// Match returns the text around the first match, and false if there is none.
func (q *Query) Match(text string) (excerpt string, found bool) {
	text = norm.NFC.String(text)
	at := q.pattern.FindStringIndex(text)
	if at == nil {
		return "", false
	}
	from, to := max(at[0]-excerptBefore, 0), min(at[0]+excerptAfter, len(text))
	// Either end may have split a character.
	excerpt = strings.Join(strings.Fields(strings.ToValidUTF8(text[from:to], "")), " ")
	if from > 0 {
		excerpt = "…" + excerpt
	}
	if to < len(text) {
		excerpt += "…"
	}
	return excerpt, true
}
