package copilot

import (
	"strings"
	"testing"

	"ca/internal/program/kit"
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
		if got := asPrompt(kit.Printable(text)); got != want {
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
