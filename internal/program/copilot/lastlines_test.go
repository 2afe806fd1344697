package copilot

import (
	"os"
	"strings"
	"testing"
	"time"

	"ca/internal/program"
)

func TestLastWords(t *testing.T) {
	now, old := time.Now().UTC().Format(time.RFC3339), time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	trace := strings.Repeat(" 1: a frame\n", 50)
	for name, c := range map[string]struct{ log, want, unwanted string }{
		"standard error, as on a Mac": {now + " [INFO] fine\nFATAL ERROR: heap out of memory\n" + trace, "heap out of memory", "fine"},
		"after a long silence":        {old + " [INFO] fine\nSegmentation fault\n", "Segmentation fault", "fine"},
		"a logged error":              {old + " [ERROR] last week's\n" + now + " [ERROR] disk full\n" + now + " [INFO] bye\n", "disk full", "last week's"},
		"a debug entry's prompt":      {now + " [DEBUG] request:\nmy secret\n", "on screen", "secret"},
	} {
		path := t.TempDir() + "/process.log"
		if err := os.WriteFile(path, []byte(c.log), 0o600); err != nil {
			t.Fatal(err)
		}
		words := Driver("").Ended(program.Exit{WasUp: true, Last: program.Member{Log: path}, Output: func() string { return "on screen" }}).Words
		if !strings.HasPrefix(words, "on screen") || !strings.Contains(words, c.want) || strings.Contains(words, c.unwanted) {
			t.Errorf("%s: got %q", name, words)
		}
	}
}
