package logtail

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/internal/files"
)

func TestFilterVisitsEachLineOnceAndInOrder(t *testing.T) {
	dir := t.TempDir()
	for _, first := range []int{chunkSize - 2, chunkSize - 1, chunkSize, 2*chunkSize + 5} {
		if err := os.WriteFile(dir+"/log", []byte(strings.Repeat("x", first)+"\na\nskip\nb\nopen"), 0o600); err != nil {
			t.Fatal(err)
		}
		var got []string
		keep := func(_ files.File, l Line) bool { return string(l.Head) != "skip" }
		err := Filter(t.Context(), []string{dir + "/missing", dir + "/log", dir, dir + "/log"}, 1<<12, keep, func(_ int, _ files.File, l Line) error {
			got = append(got, string(l.Head[:1]))
			return nil
		})
		if !slices.Equal(got, []string{"x", "a", "b", "x", "a", "b"}) || err == nil || files.Missing(err) {
			t.Errorf("after a line of %d: got %q, and %v for the folder", first, got, err)
		}
		enough := errors.New("enough")
		if err := Filter(t.Context(), []string{dir + "/log"}, 1<<12, keep, func(int, files.File, Line) error { return enough }); !errors.Is(err, enough) {
			t.Errorf("got %v", err)
		}
	}
}
