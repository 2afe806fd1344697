package debuglog

import (
	"errors"
	"os"
	"strings"
	"testing"

	"ca/internal/files"
)

func TestQuietLogTakesOnlyErrorsAndNoRepeats(t *testing.T) {
	l := In(t.TempDir(), false)
	l.Note("a", "observed", "idle")
	for _, err := range []error{errors.New("full"), errors.New("full"), nil, errors.New("full")} {
		l.Error("a", "writing", err)
	}
	if text, _ := os.ReadFile(l.path); strings.Count(string(text), "a error writing: full\n") != 2 || strings.Count(string(text), "\n") != 2 {
		t.Errorf("got %s", text)
	}
}

func TestLogIsCapped(t *testing.T) {
	l := In(t.TempDir(), true)
	const lineSize = 100 << 10
	for i := range 3 * maxSize / lineSize {
		l.Note("a", "observed", "%d %s", i, strings.Repeat("x", lineSize))
	}
	for _, path := range []string{l.path, files.Rotated(l.path)} {
		if stamp, err := files.StampOf(path); err != nil || stamp.Size > maxSize+3*lineSize {
			t.Errorf("%s has %d bytes (%v)", path, stamp.Size, err)
		}
	}
}
