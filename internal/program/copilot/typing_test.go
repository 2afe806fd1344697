package copilot

import (
	"strings"
	"testing"
)

func TestAsPrompt(t *testing.T) {
	for text, want := range map[string]string{
		"hello":            "hello ",
		"\ufeffa\r\nb\r\n": "a\nb ",
		"- item":           "- item ",
		"  !rm -rf x":      "\u200b!rm -rf x ",
		"\n/exit":          "\u200b/exit ",
		"Exit":             "\u200bExit ",
		"see @file":        "see @file ",
		"a\x1b[201~\u009b": "a␛[201~\ufffd ",
	} {
		if got := asPrompt(printable(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestSplitPasteKeepsTheGuardWithItsCharacter(t *testing.T) {
	text := asPrompt("!" + strings.Repeat("é", largePaste))
	if head, rest := splitPaste(text); head != "\u200b!" || head+rest != text {
		t.Errorf("the head is %.20q", head)
	}
}

func TestOlderThan(t *testing.T) {
	for version, want := range map[string]bool{"1.0.59": true, "1.0.60": false, "1.0.102": false, "1.1.0-3": false, "0.0.400": true, "": true} {
		if got := olderThan(version, firstWithStash); got != want {
			t.Errorf("%q: got %t", version, got)
		}
	}
}
