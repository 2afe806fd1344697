package tmux

import "testing"

func TestUnstyle(t *testing.T) {
	for styled, want := range map[string][2]string{
		"> \x1b[7mP\x1b[0;2mress\nup\x1b[0m!":          {"> Press\nup!", "> P    \n  !"},
		"\x1b[38;5;2ma\x1b[48;2;2;2;2mb\x1b[1;2mc":     {"abc", "ab "},
		"\x1b[38;5;0;2ma\x1b[22mb\x1b[2mc\x1b[md":      {"abcd", " b d"},
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x0f": {"link", "link"},
	} {
		if text, solid := unstyle(styled); [2]string{text, solid} != want {
			t.Errorf("%q: got %q and %q, want %q", styled, text, solid, want)
		}
	}
}
