package e2e

import (
	"os"
	"strings"
	"testing"
)

func git(b *bed, dir string, args ...string) string {
	b.T.Helper()
	return strings.TrimSpace(b.Expect(b.Run("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...), 0).Out)
}

// repository makes one that has a commit, in a folder whose name a shell would split.
func repository(b *bed) string {
	repo := b.Home + "/my $repo"
	b.Write(repo+"/sub/file", "tracked")
	git(b, repo, "init", "-q")
	git(b, repo, "add", ".")
	git(b, repo, "commit", "-qm", "first")
	return repo
}

func TestWorktreesAreWhereCopilotPutsThem(t *testing.T) {
	on(t, tools.Newest(), func(t *testing.T, b *bed) {
		repo := repository(b)
		b.CA("up", "alpha", "--dir", repo, "--worktree", "--", "--experimental")
		b.Ask("alpha", "first")
		b.CA("fork", "alpha", "beta", "--worktree=try/one")
		equal(t, "history", b.Ask("beta", "[history]"), "history: first\n")
		contains(t, b.Ask("beta", "[run pwd]"), repo+".worktrees/try-one")
		b.CA("send", "alpha", "--command", "/worktree try/two")
		b.Until("Copilot's own is beside it", func() bool { return b.Agents()["alpha"].Cwd == repo+".worktrees/try-two" })
	})
}

func TestWorktrees(t *testing.T) {
	b := standIn(t)
	repo := repository(b)
	b.Config(`hooks.on_create = 'echo "$CA_AGENT in $PWD of $CA_REPO"; echo ran >>log; test -e ~/mended || { echo no network >&2; exit 7; }'`)
	tree := repo + ".worktrees/alpha"
	b.Expect(b.Run("ca", "up", "alpha", "--dir", repo, "--worktree"), 1, "alpha in "+tree+" of "+repo, "no network", "exit status 7")
	equal(t, "Copilots before it is set up", len(b.Natives()), 0)
	b.Write(b.Home+"/mended", "")
	b.CA("up", "alpha")
	b.CA("restart", "alpha")
	b.CA("up", "alpha", "--dir", repo, "--worktree")
	equal(t, "runs of the hook", b.Read(tree+"/log"), "ran\nran\n")
	a := b.Agents()["alpha"]
	equal(t, "place", []string{a.Workspace, a.Branch}, []string{tree, "alpha"})

	b.Write(tree+"/sub/file", "changed")
	git(b, tree, "commit", "-qam", "second")
	b.Write(tree+"/sub/file", "not committed")
	b.Ask("alpha", "first")
	b.Expect(b.Run("ca", "fork", "alpha", "beta", "--worktree=try/$(x)"), 0, "beta in "+repo+".worktrees/try-$(x)", "not committed")
	equal(t, "the fork's file", b.Read(repo+".worktrees/try-$(x)/sub/file"), "changed")
	git(b, repo, "branch", "old")
	b.Expect(b.Run("ca", "up", "gamma", "--dir", repo+"/sub", "--worktree=old"), 0, "the existing branch old")
	equal(t, "a workspace below the top", b.Agents()["gamma"].Workspace, repo+".worktrees/old/sub")

	git(b, repo, "worktree", "add", "-b", "mine", repo+".worktrees/mine")
	git(b, repo, "tag", "v1")
	for said, args := range map[string][]string{
		"has the worktree " + tree:      {"up", "new", "--dir", repo, "--worktree=alpha"},
		"the branch mine has":           {"up", "mine", "--dir", repo, "--worktree"},
		"v1 is a tag":                   {"up", "new", "--dir", repo, "--worktree=v1"},
		"is checked out in " + repo:     {"up", "new", "--dir", repo, "--worktree=" + git(b, repo, "branch", "--show-current")},
		"cannot be a git branch":        {"up", "new", "--dir", repo, "--worktree=--force"},
		"needs a git repository":        {"fork", "alpha", "new", "--dir", b.Root + "/bin", "--worktree"},
		"--worktree is for a new agent": {"up", "alpha", "--dir", repo, "--worktree=other"},
	} {
		b.Expect(b.Run("ca", args...), 2, said)
	}
	equal(t, "agents", listed(b), []string{"alpha", "beta", "gamma"})

	b.CA("stop", "gamma")
	_, command, _ := strings.Cut(b.CA("forget", "gamma"), "run:\n")
	equal(t, "the worktree outlasts it", exists(repo+".worktrees/old/sub/file"), true)
	b.Must(os.Remove(repo + ".worktrees/old/sub/log"))
	b.Expect(b.Run("bash", "-c", command), 0)
	equal(t, "the branch that was there before", git(b, repo, "branch", "--list", "old"), "old")
	b.CA("stop", "beta")
	contains(t, b.CA("forget", "beta"), "branch -d 'try/$(x)'")
}

func TestForkThatIsKilledDuringItsSetup(t *testing.T) {
	b := standIn(t)
	repo := repository(b)
	b.Config(`hooks.on_create = 'echo ran >>log; until [ -e ~/go ]; do sleep 0.1; done'`)
	b.Ask(up(b, "alpha", "--dir", repo), "first")
	fork := b.Start("", "ca", "fork", "alpha", "beta", "--worktree")
	b.Until("the hook is recorded", func() bool { return strings.Contains(b.Read(b.State("agents/beta.json")), `"hook"`) })
	b.Must(fork.Cmd.Process.Kill())
	fork.Wait()
	b.Expect(b.Run("ca", "up", "beta"), 1, "`ca fork alpha beta --worktree`")
	b.Expect(b.Run("ca", "doctor"), 3, "unfinished")
	b.CA("rename", "alpha", "api")
	fork = b.Start("", "ca", "fork", "alpha", "beta", "--worktree")
	b.Until("it waits", func() bool { return strings.Contains(fork.Output(), "waiting for the on_create of an earlier launch") })
	b.Write(b.Home+"/go", "")
	b.Expect(fork.Wait(), 0)
	contains(t, b.CA("fork", "alpha", "beta", "--worktree"), "already forked")
	b.Expect(b.Run("ca", "fork", "beta", "api"), 2, "there is an agent named api")
	equal(t, "history", b.Ask("beta", "[history]"), "history: first\n")

	b.Config("hooks.on_create = 'touch log; false'")
	b.Expect(b.Run("ca", "up", "gamma", "--dir", repo, "--worktree"), 1, "on_create failed")
	for range 2 {
		b.Expect(b.Run("ca", "fork", "beta", "delta", "--worktree"), 1, "on_create failed")
	}
	b.CA("move", "gamma", "--dir", repo)
	b.CA("up", "gamma")
	equal(t, "the hook ran in the main checkout", exists(repo+"/log"), false)
}
