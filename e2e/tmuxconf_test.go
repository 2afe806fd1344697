package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/tmux"
)

// What the user's tmux config, plugins and habits do to a start.

// restorePlugin does what tmux-continuum and tmux-resurrect do, from the background
// a moment after the server starts: it makes each tmux session that is missing,
// replaces the only pane, and types a command into each pane that it made.
func restorePlugin(b *bed, command string, agents ...string) {
	b.Write(b.Home+"/restore", fmt.Sprintf(`#!/bin/sh
sleep 1
panes=$(tmux list-panes -a | wc -l)
for name in %s; do
	dir=~/copilot-workspace/agent-$name
	if ! tmux has-session -t "=$name" 2>/dev/null; then
		tmux new-session -d -s "$name" -n "$name" -c "$dir"
	elif [ "$panes" -eq 1 ]; then
		old=$(tmux display-message -p -t "=$name:" '#{pane_id}')
		tmux split-window -t "$old" -c "$dir" && tmux kill-pane -t "$old"
	else
		continue
	fi
	[ -z %[2]q ] || { tmux send-keys -t "=$name:" %[2]q Enter; sleep 1; }
done
touch ~/restored
`, strings.Join(agents, " "), command))
	b.Write(b.Home+"/.tmux.conf", "run-shell '~/restore >/dev/null 2>&1 &'\n")
}

func panesBySession(b *bed) string {
	return strings.Join(strings.Fields(b.Tmux("list-panes", "-a", "-F", "#{session_name}")), " ")
}

func TestResumeUnderARestorePlugin(t *testing.T) {
	copilots := []testbed.Program{tools.StandIn}
	if tools.Thorough {
		copilots = append(copilots, tools.Newest()...)
	}
	on(t, copilots, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		killServer(b)
		restorePlugin(b, "", "alpha")
		b.Expect(b.Run("ca", "resume"), 0, "alpha: resumed")
		equal(t, "the plugin has done", exists(b.Home+"/restored"), true)
		equal(t, "panes", panesBySession(b), "alpha")
		equal(t, "starts", len(journal(b, "start")), 2)
		equal(t, "history", b.Ask("alpha", "[history]"), "history: first\n")
	})
}

func TestRestoredShellsMakeWayForTheirAgents(t *testing.T) {
	agents := []string{"a", "b", "c", "d", "e"}
	for name, configure := range map[string]func(*bed){
		"a plugin": func(b *bed) { restorePlugin(b, "", agents...) },
		"a plugin that had done before": func(b *bed) {
			restorePlugin(b, "", agents...)
			b.Shell("z", b.Home)
			b.Until("it has done", func() bool { return exists(b.Home + "/restored") })
			b.Tmux("kill-session", "-t", "=z:")
		},
		"the config itself": func(b *bed) {
			config := ""
			for _, agent := range agents {
				config += fmt.Sprintf("new-session -d -s %s -c %s\n", agent, b.Workspace(agent))
			}
			b.Write(b.Home+"/.tmux.conf", config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := standIn(t)
			b.CA(append([]string{"up"}, agents...)...)
			killServer(b)
			configure(b)
			b.CA("resume")
			equal(t, "panes", panesBySession(b), "a b c d e")
			equal(t, "summary", b.CA("ls", "--summary"), "5 idle\n")
		})
	}
}

func TestRetypedCopilotIsNotDoubled(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	killServer(b)
	restorePlugin(b, "copilot --session-id="+alphaID, "alpha")
	b.Expect(b.Run("ca", "resume"), 0, "already running")
	equal(t, "Copilots", len(b.Copilots()), 1)
	equal(t, "panes", panesBySession(b), "alpha")
}

func TestCopilotRetypedIntoASlowShellIsNotDoubled(t *testing.T) {
	retype := "tmux send-keys -t =alpha:$ 'copilot --session-id=" + alphaID + "' Enter"
	for name, window := range map[string]string{
		"in the only window":              "new-session -d -s alpha -c %s",
		"in a window added to the host's": "new-window -d -t =alpha: -c %s",
	} {
		t.Run(name, func(t *testing.T) {
			b := standIn(t)
			b.Ask(up(b, "alpha"), "first")
			killServer(b)
			b.Write(b.Home+"/.bashrc", "sleep 4\n")
			restore := "tmux " + fmt.Sprintf(window, b.Workspace("alpha")) + " 'exec bash -i'\n" + retype + "\n"
			if strings.HasPrefix(window, "new-session") {
				b.Shell("other", b.Home)
				b.Expect(b.Run("sh", "-c", restore), 0)
			} else {
				b.Write(b.Home+"/restore", "#!/bin/sh\nsleep 1\n"+restore)
				b.Write(b.Home+"/.tmux.conf", "run-shell '~/restore >/dev/null 2>&1 &'\n")
			}
			b.Expect(b.Run("ca", "resume"), 0, "already running")
			equal(t, "Copilots", len(b.Copilots()), 1)
			equal(t, "panes", strings.Count(panesBySession(b), "alpha"), 1)
		})
	}
}

func TestSessionRestoredWithTheUsersWindowFirst(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	killServer(b)
	b.Shell("alpha", b.Home)
	b.Expect(b.Run("ca", "doctor"), 0, "a tmux session named alpha was started in")
	b.Tmux("new-window", "-d", "-t", "=alpha:", "-n", "alpha", "-c", b.Workspace("alpha"))
	b.Expect(b.Run("ca", "resume"), 0, "alpha: resumed")
	equal(t, "panes", panesBySession(b), "alpha alpha")
}

func TestUsersOwnShellIsNotTaken(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	shell := b.Tmux("new-window", "-d", "-t", "=alpha:", "-c", b.Workspace("alpha"), "-P", "-F", "#{pane_pid}")
	b.CA("stop", "alpha")
	b.CA("up", "alpha")
	contains(t, b.Tmux("list-panes", "-s", "-t", "=alpha:", "-F", "#{pane_pid}"), shell)
}

func TestShellTypedIntoAfterARebootIsNotTaken(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	killServer(b)
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "tmux new-session -s alpha -c "+b.Workspace("alpha"))
	terminal.See(pane, "[alpha]")
	b.Until("tmux has a later second for a key", func() bool {
		terminal.Line(pane, "precious=1")
		return b.Format("alpha", "#{session_activity}") != b.Format("alpha", "#{session_last_attached}")
	})
	shell := b.Format("alpha", "#{pane_pid}")
	b.CA("resume")
	contains(t, b.Tmux("list-panes", "-s", "-t", "=alpha:", "-F", "#{pane_pid}"), shell)
}

func TestSessionRestoredWhereItsAgentWasWorking(t *testing.T) {
	b := standIn(t)
	b.Write(b.Home+"/tree/file", "")
	b.Ask(up(b, "alpha"), "first")
	b.CA("send", "alpha", "--command", "/cwd "+b.Home+"/tree")
	b.Until("its host has seen that", func() bool { return strings.Contains(b.Read(b.State("run/alpha.json")), "/tree") })
	killServer(b)
	b.Shell("alpha", b.Home+"/tree")
	b.Expect(b.Run("ca", "resume"), 0, "alpha: resumed")
	equal(t, "panes", panesBySession(b), "alpha")
}

func TestRestartLeavesTheUsersWindowSize(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	b.Tmux("resize-window", "-t", "=alpha:", "-x", "70", "-y", "22")
	b.CA("restart", "alpha")
	equal(t, "size", b.Format("alpha", "#{window_width}x#{window_height} #{window-size}"), "70x22 manual")
}

func TestOptionsThatEndUnattachedSessions(t *testing.T) {
	b := standIn(t)
	b.Write(b.Home+"/.tmux.conf", "set -g destroy-unattached on\n")
	b.CA("up", "alpha", "beta")
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "ca alpha")
	terminal.See(pane, "/ commands")
	b.Tmux("detach-client", "-s", "=alpha:")
	terminal.See(pane, "detached")
	equal(t, "reply", b.Ask("alpha", "hello"), "echo: hello\n")
	equal(t, "the user's option", b.Tmux("show-options", "-gv", "destroy-unattached"), "on")

	killServer(b)
	b.Write(b.Home+"/.tmux.conf", "set -s exit-unattached on\n")
	b.Expect(b.Run("ca", "up", "alpha"), 1, "exit-unattached")
}

func TestTinyClientOnAnotherSession(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Shell("other", b.Home)
		tiny, pane := b.Terminal(120, 40)
		tiny.Line(pane, "tmux attach -t other")
		b.Until("it is attached", func() bool { return b.Tmux("list-clients") != "" })
		tiny.Tmux("resize-window", "-t", pane, "-x", "2", "-y", "2")
		b.Until("it is tiny", func() bool { return b.Format("other", "#{window_width}") == "2" })
		equal(t, "reply", b.Ask(up(b, "alpha"), "hello"), "echo: hello\n")

		// The window still follows whoever attaches to it.
		tiny.Tmux("resize-window", "-t", pane, "-x", "50", "-y", "20")
		b.Tmux("switch-client", "-c", b.Tmux("list-clients", "-F", "#{client_name}"), "-t", "=alpha:")
		b.Until("it fits the client", func() bool { return b.Format("alpha", "#{window_width}") == "50" })
	})
}

func TestJoinedPanes(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("up", "a", "b")
		b.Tmux("join-pane", "-s", "=a:", "-t", "=b:")
		for _, name := range []string{"b", "a"} {
			b.CA("stop", name)
			b.Expect(b.Run("ca", "up", name), 0, name+": started")
			equal(t, "replies", b.Ask("a", "one")+b.Ask("b", "two"), "echo: one\necho: two\n")
		}
		equal(t, "prompts", b.Events(b.Pin("b"), "user.message"), []string{"two", "two"})
	})
}

func TestDeletedSocket(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	live := only(b)
	b.Must(os.RemoveAll(filepath.Dir(b.Socket)))
	// cron has another folder for sockets.
	cron := b.With("TMUX_TMPDIR=" + b.Home)
	for _, view := range []*bed{b, cron} {
		view.Expect(view.Run("ca", "up", "beta"), 1, "was deleted", "ca doctor --fix")
		view.Expect(view.Run("ca", "ls"), 0, "unknown", "was deleted")
		view.Expect(view.Run("ca", "status", "alpha"), 0, "unknown", "was deleted")
		equal(t, "findings", kinds(doctor(view, 3)), []string{"socket-lost reported"})
	}
	equal(t, "findings", kinds(doctor(cron, 0, "--fix")), []string{"socket-lost fixed"})
	b.CA("up", "beta")
	equal(t, "panes", panesBySession(b), "alpha beta")

	// Plain tmux starts a second server without a word.
	b.Must(os.Remove(b.Socket))
	b.Shell("mine", b.Home)
	b.Expect(b.Run("ca", "up", "gamma"), 1, "split the fleet")
	equal(t, "gamma was made", exists(b.Workspace("gamma")), false)
	b.Expect(b.Run("ca", "doctor", "--fix"), 3, "a second server has taken its place", "mv "+b.Socket)
	equal(t, "panes", panesBySession(b), "mine")
	b.Must(os.Rename(b.Socket, b.Socket+"-2"))
	doctor(b, 0, "--fix")
	equal(t, "summary", b.CA("ls", "--summary", "alpha", "beta"), "2 idle\n")
	alive(t, live)
}

func TestUpgradedTmux(t *testing.T) {
	b := standIn(t)
	older, newer := os.Getenv("CA_TEST_OLD_TMUX"), os.Getenv("CA_TEST_NEW_TMUX")
	if older == "" || newer == "" {
		t.Skip("needs a tmux from before 3.6 and one from after; run scripts/test-tmux")
	}
	install := func(bin string) {
		b.Must(os.Remove(b.Root + "/bin/tmux"))
		b.Must(os.Symlink(bin, b.Root+"/bin/tmux"))
	}
	install(older)
	b.CA("up", "alpha")
	install(newer)
	terminal, pane := b.Terminal(200, 40)
	terminal.Line(pane, "tmux attach -t alpha")
	terminal.See(pane, "not a terminal")
	checkUpgradeIsNamed(t, b, terminal, pane)
	b.CA("drain")
	b.Run("tmux", "kill-server")
	b.CA("resume")
	terminal.Line(pane, "ca alpha")
	terminal.See(pane, "/ commands")
}

func TestUpgradedTmuxAsItsVersionSays(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	terminal, pane := b.Terminal(200, 40)
	bin, err := exec.LookPath("tmux")
	b.Must(err)
	b.Write(b.Root+"/bin/tmux", fmt.Sprintf("#!/bin/sh\n[ \"$4\" != -V ] || exec echo tmux 9.9\nexec %q \"$@\"\n", bin))
	if !tmux.CannotAttach("9.9", b.Format("alpha", "#{version}")) {
		equal(t, "findings", kinds(doctor(b, 0)), []string{"tmux-upgraded reported"})
		return
	}
	checkUpgradeIsNamed(t, b, terminal, pane)
}

func checkUpgradeIsNamed(t *testing.T, b, terminal *testbed.Bed, pane string) {
	t.Helper()
	equal(t, "findings", kinds(doctor(b, 3)), []string{"tmux-upgraded reported"})
	terminal.Line(pane, "clear; ca alpha")
	terminal.See(pane, "alpha is running", "cannot attach to the running server", "`ca drain`")
}
