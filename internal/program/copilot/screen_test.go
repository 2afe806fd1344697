package copilot

import (
	"strings"
	"testing"
)

func TestParseScreen(t *testing.T) {
	box := func(text, footer string) string {
		return "────────\n❯ " + text + "\n────────\n " + footer + "\n\n"
	}
	const approval = "╭───────╮\n│ Do you want to run this command? │\n│ esc to cancel │\n╰───────╯\n"
	for text, want := range map[string]Screen{
		"":                                    {},
		"shell$ ":                             {},
		box("", "/ commands · ? help"):        {Prompt: true},
		box("half", "@ files · # issues"):     {Prompt: true, Draft: true},
		box("", "◉ Working · esc cancel"):     {Prompt: true, Working: true},
		box("next", "◉ Working · esc cancel"): {Prompt: true, Working: true, Draft: true},
		box("", "/ commands · stashed"):       {Prompt: true, Stashed: true},
		"╻▄▄▄▄\n┃ half\n╹▀▀▀▀\n @ files":        {Prompt: true, Draft: true},
		"────────\n! ls\n────────\n shell mode": {Prompt: true, Draft: true, Shell: true},
		approval:                         {Dialog: "approval"},
		approval + box("", "/ commands"): {Prompt: true},
		box("", "/ commands") + approval: {Dialog: "approval"},
		"╭──╮\n│ Confirm folder trust │\n╰──╯": {Dialog: DialogTrust},
	} {
		if got := ParseScreen(text); got != want {
			t.Errorf("got %+v, want %+v for:\n%s", got, want, text)
		}
	}
}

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
		if got := AsPrompt(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestSplitPasteKeepsTheGuardWithItsCharacter(t *testing.T) {
	text := AsPrompt("!" + strings.Repeat("é", largePaste))
	if head, rest := SplitPaste(text); head != "\u200b!" || head+rest != text {
		t.Errorf("the head is %.20q", head)
	}
}
