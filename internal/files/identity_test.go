package files

import (
	"errors"
	"os"
	"testing"
)

// spellings makes a folder with a file in it. A hard link stands for what only a
// Mac has here: a second name that no resolving of symlinks leads away from.
func spellings(t *testing.T) string {
	root := t.TempDir()
	err := errors.Join(os.MkdirAll(root+"/web/sub", 0o700), os.WriteFile(root+"/web/file", nil, 0o600), os.Link(root+"/web/file", root+"/FILE"),
		os.Symlink("web", root+"/link"), os.Symlink("loop", root+"/loop"))
	if err != nil {
		t.Fatal(err)
	}
	return root + "/"
}

func TestCompare(t *testing.T) {
	root := spellings(t)
	for pair, want := range map[[2]string]string{
		{"web", "link"}: "same", {"web/file", "FILE"}: "same", {"web/new", "link/new"}: "same", {"loop", "loop"}: "same",
		{"web", "web/sub"}: "different", {"web", "gone"}: "different", {"web", "FILE/x"}: "different", {"gone", "loop"}: "different",
		{"web", "loop"}: "unknown",
	} {
		a, b := root+pair[0], root+pair[1]
		if _, err := Compare(a, b); Same(a, b) != (want == "same") || Differ(b, a) != (want == "different") || (err != nil) != (want == "unknown") {
			t.Errorf("%q: want %s", pair, want)
		}
	}
}

func TestInside(t *testing.T) {
	root := spellings(t)
	for pair, want := range map[[2]string]string{
		{"link", "web/sub"}: "sub", {"web", "link/sub/new"}: "sub/new", {"FILE", "web/file"}: ".", {"gone", "gone/x"}: "x",
		{"web/sub", "link"}: "", {"web", "web-2"}: "",
	} {
		if got, inside := Inside(root+pair[0], root+pair[1]); inside != (want != "") || inside && got != want {
			t.Errorf("%q: got %q, %t", pair, got, inside)
		}
	}
}
