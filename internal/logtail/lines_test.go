package logtail

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/internal/files"
)

type countingReader struct {
	*strings.Reader
	read int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.read += len(p)
	return c.Reader.ReadAt(p, offset)
}

func TestScansAgreeWithSplit(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var want []string
		for i := range random.IntN(30) {
			want = append(want, fmt.Sprint(i, strings.Repeat("x", []int{0, 4090, blockSize - 3, 2 * blockSize}[random.IntN(4)]+random.IntN(8))))
		}
		text := strings.Join(want, "\n") + strings.Repeat("\n", random.IntN(2)*min(len(want), 1))
		var back, forward []string
		r := &countingReader{Reader: strings.NewReader(text)}
		_ = Back(r, r.Size(), r.Size(), 1<<20, func(l Line) bool { back = append(back, string(l.Head)); return true })
		_ = Forward(r, 0, r.Size(), 1<<20, func(l Line) error { forward = append(forward, string(l.Head)); return nil })
		if slices.Reverse(back); !slices.Equal(back, want) || !slices.Equal(forward, want) || r.read > 4*len(text) {
			t.Fatalf("seed %d: %d lines back and %d forward, want %d; read %d of %d bytes", seed, len(back), len(forward), len(want), r.read, len(text))
		}
	}
}

func TestPositionNoticesARewrite(t *testing.T) {
	path := t.TempDir() + "/log"
	var at Position
	for _, c := range []struct {
		text, want string
		err        error
	}{
		{"one\ntw", "one", nil},
		{"one\ntwo\nthree\n", "two three", nil},
		{"one\n", "", ErrRewritten},
		{"ONE\ntwo\nthree\nfour\n", "", ErrRewritten},
	} {
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := files.Open(path)
		if err != nil || at.Current(path) {
			t.Fatalf("%q: %v, or it passes for unchanged", c.text, err)
		}
		var got []string
		err = at.Advance(f, 100, func(l Line) { got = append(got, string(l.Head)) })
		f.Close()
		if !errors.Is(err, c.err) || strings.Join(got, " ") != c.want || at.Current(path) != (err == nil) {
			t.Errorf("%q: got %q, %v", c.text, got, err)
		}
	}
}
