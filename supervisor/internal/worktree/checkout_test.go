package worktree

import (
	"testing"

	"ca/internal/files"
)

func TestBranchIn(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{
		"repo/.git/HEAD":               "ref: refs/heads/fix/login\r\n",
		"repo/.git/worktrees/one/HEAD": "ref: refs/heads/one\n",
		"relative/.git":                "gitdir: ../repo/.git/worktrees/one\n",
		"absolute/.git":                "gitdir: " + root + "/repo/.git/worktrees/one\n",
		"detached/.git/HEAD":           "0123456789abcdef0123456789abcdef01234567\n",
		"reftable/.git/HEAD":           "ref: refs/heads/.invalid\n",
	} {
		if err := files.WriteCache(root+"/"+path, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	for tree, want := range map[string]string{"repo": "fix/login", "relative": "one", "absolute": "one", "detached": "", "reftable": "", "none": ""} {
		if got := BranchIn(root + "/" + tree); got != want {
			t.Errorf("%s: got %q, want %q", tree, got, want)
		}
	}
}
