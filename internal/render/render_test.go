package render

import "testing"

func TestTableShowsTextAsText(t *testing.T) {
	got := Painter(false).Table([]string{"NAME", "STATE"}, [][]string{{"世界\x1b]0;x\a\u202e\n", "idle"}, {"a", "\u009b2J"}})
	if want := "NAME       STATE\n世界]0;x   idle\na          2J\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShell(t *testing.T) {
	if got, want := Shell("ca", "--model=x", "My Drive", "$(x)", ""), `ca --model=x 'My Drive' '$(x)' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
