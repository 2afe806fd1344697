package tmux

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// A program chooses what its pane shows and what its title is, so neither may pass for tmux's own words.
func FuzzPaneText(f *testing.F) {
	f.Add("> \x1b[7mP\x1b[0;2mress\nup\x1b[38;5m!", "a title")
	f.Add("|c^~00000000|1 2 3 1 4|c^~00000000|\n", fieldMark+screenMark)
	f.Fuzz(func(t *testing.T, shown, title string) {
		if !utf8.ValidString(shown) || strings.Contains(title, "\n") {
			t.Skip("tmux passes on neither")
		}
		text, solid := unstyle(shown)
		if utf8.RuneCountInString(text) != utf8.RuneCountInString(solid) {
			t.Errorf("the cells of %q and %q do not line up", text, solid)
		}
		screen, rest, ok := cutScreen(shown + "\n" + screenMark + "1 2 3 1 4" + screenMark + title + "\nnext")
		if !ok || screen.Text != shown+"\n" || screen.Title != title || rest != "next" {
			t.Errorf("got %+v and %q", screen, rest)
		}
		row := strings.Join([]string{"%1", "$1", "7", "a", "/a", "3.3a", "0", "011100", "5", "6", "/dev/pts/1", title}, fieldMark) + rowMark
		if panes, err := parsePanes(row + row); err != nil || len(panes) != 2 || panes[1].Title != title || panes[1].PID != 7 {
			t.Errorf("got %+v, %v", panes, err)
		}
	})
}
