package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// bothWays also runs a test with the host watching by pid, as it does on macOS.
func bothWays(t *testing.T, test func(*testing.T, *bed)) {
	t.Parallel()
	t.Run("subreaper", func(t *testing.T) { each(t, test) })
	if runtime.GOOS == "linux" {
		t.Run("by-pid", func(t *testing.T) {
			light(t, func(t *testing.T, b *bed) { test(t, b.With("CA_NO_SUBREAPER=1")) })
		})
	}
}

func TestRestartsLeaveOneCopilot(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bed) {
		chat(b, up(b, "alpha", "--", "--add-dir", b.Root), "first")
		shown := slashNew(b, "alpha")
		b.Until("the pin has moved", func() bool { return b.Pin("alpha") == shown })
		chat(b, "alpha", "second")
		for range 3 {
			slashRestart(b, "alpha")
			b.Until("one native Copilot is left", func() bool { return len(b.Natives()) == 1 })
			equal(t, "on screen", b.Shown(only(b)), shown)
			equal(t, "pin", b.Pin("alpha"), shown)
		}
		equal(t, "history", b.Ask("alpha", "[history]"), "history: second\n")
		contains(t, strings.Join(only(b).Argv, " "), "--add-dir "+b.Root)
		equal(t, "pins", len(journal(b, "pin")), 2)
		equal(t, "crashes", len(journal(b, "crash")), 0)

		// The host goes on watching a Copilot that is no longer its own child.
		last := only(b)
		kill(b, last)
		b.Until("it is back", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != last.PID })
		equal(t, "session", b.Shown(only(b)), shown)
		equal(t, "its lock is left", exists(fmt.Sprintf("%s/inuse.%d.lock", b.Session(shown), last.PID)), false)
	})
}

func TestCrashSuspendAndExit(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		stubbornServer(b)
		b.Config(fmt.Sprintf("[hooks]\non_crash = 'echo crashed >>%s/hook'\n", b.Root))
		turn(b, up(b, "alpha"), "never")
		server, first := one(b, "stubborn"), only(b)
		kill(b, first)
		b.Until("it is back, and not taken to be mid-turn", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != first.PID })
		equal(t, "session", b.Shown(only(b)), alphaID)
		equal(t, "its MCP server alive", server.Alive(), false)
		b.Until("the hook has run", func() bool { return b.Read(b.Root+"/hook") == "crashed\n" })

		second := only(b)
		b.Keys("alpha", "C-z")
		b.Until("Copilot takes keys again", func() bool {
			b.Keys("alpha", "C-u", "z", "z")
			return strings.Contains(b.Screen("alpha"), "@ files") && b.Format("alpha", "#{alternate_on}") == "1"
		})
		b.Keys("alpha", "C-u")
		chat(b, "alpha", "awake")
		alive(t, second)

		b.Enter("alpha", "/exit")
		b.See("alpha", "Copilot has exited", "shell$")
		equal(t, "terminal modes", b.Format("alpha", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"), "001")
		b.Line("alpha", "echo in=$PWD")
		b.See("alpha", "in="+b.Workspace("alpha"))
		equal(t, "state", b.Agents()["alpha"].State, "stopped")
		b.Expect(b.Run("ca", "resume"), 0, "left stopped")
		equal(t, "Copilots", len(b.Natives()), 0)
		equal(t, "starts", len(journal(b, "start")), 2)
	})
}

// The input box shows before the host counts the program as up, and fires on_start.
func TestAnAgentThatIsIdleAgainHasHadItsStartHook(t *testing.T) {
	b := standIn(t)
	b.Config("[hooks]\non_start = 'echo $CA_REASON >>~/hooks'\n")
	b.CA("up", "alpha")
	for range 2 {
		last := only(b)
		kill(b, last)
		b.Until("it is back", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != last.PID })
	}
	b.Until("the hook has run for each start", func() bool { return b.Read(b.Home+"/hooks") == "launch\ncrash\ncrash\n" })
}

// The host waits for the input box to settle, and a script is quicker than that.
func TestExitAtTheFirstPromptIsNoCrash(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		chat(b, up(b, "alpha"), "first")
		kill(b, only(b))
		b.Until("it is started again", func() bool { return len(journal(b, "start")) == 2 })
		b.Enter("alpha", "/exit")
		b.See("alpha", "Copilot has exited", "shell$")
		equal(t, "crashes", len(journal(b, "crash")), 1)
		equal(t, "state", b.Agents()["alpha"].State, "stopped")
	})
}

func TestRefusingTrustIsNoCrash(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
		b.CA("up", "alpha")
		b.Keys("alpha", "Escape")
		b.See("alpha", "shell$")
		equal(t, "crashes", len(journal(b, "crash")), 0)
	})
}

// wrap puts a script in Copilot's place, which runs before it on every start.
func wrap(b *bed, script string) {
	b.Write(b.Root+"/bin/copilot", fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] || {\n%s\n}\nexec '%s' \"$@\"\n", script, b.Program.Bin))
}

func TestHostGivesUp(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	wrap(b, "echo 'out of tokens' >&2; exit 7")
	kill(b, only(b))
	b.See("alpha", "out of tokens", "not starting Copilot again", "shell$")
	equal(t, "terminal modes", b.Format("alpha", "#{alternate_on}#{mouse_any_flag}"), "00")
	equal(t, "state", b.Agents()["alpha"].State, "crashed")
	equal(t, "starts", len(journal(b, "start")), 6)
	contains(t, b.CA("status", "alpha"), "status 7", "out of tokens")
	wrap(b, ":")
	b.Expect(b.Run("ca", "up", "alpha"), 0, alphaID, "ready")
}

func TestFailedStarts(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	wrap(b, "printf 'no \\033]0;x\\007luck today\\n' >&2; exit 1")
	b.Expect(b.Run("ca", "new", "alpha"), 1, "no luck today", "pin is unchanged")
	equal(t, "pin", b.Pin("alpha"), alphaID)
	equal(t, "retired", exists(b.Workspace("alpha")+"/.ca-retired-sessions"), false)

	wrap(b, "exit 0")
	b.Expect(b.Run("ca", "up", "alpha"), 1, "did not start")

	wrap(b, `echo x >>"$HOME/tries"; [ "$(wc -l <"$HOME/tries")" -gt 2 ] || { echo 'Error: database is locked' >&2; exit 1; }`)
	b.Expect(b.Run("ca", "up", "alpha"), 0, alphaID)
	equal(t, "tries", b.Read(b.Home+"/tries"), "x\nx\nx\n")
}

func TestBookkeepingFaultsSpareTheAgent(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	live := only(b).PID
	swap := func(change func(dir string)) {
		// A host would make a missing folder again between the two steps.
		defer pause(b, one(b, "__host"))()
		change(b.Home + "/.copilot/agents")
		change(strings.TrimSuffix(b.State(""), "/"))
	}
	// A file in a folder's place stops even root from writing.
	swap(func(dir string) {
		b.Must(os.Rename(dir, dir+".away"))
		b.Write(dir, "")
	})
	b.Enter("alpha", "/new")
	b.Enter("alpha", "still here")
	b.See("alpha", "echo: still here")
	swap(func(dir string) {
		b.Must(os.Remove(dir))
		b.Must(os.Rename(dir+".away", dir))
	})
	b.Until("the pin has caught up", func() bool { return b.Pin("alpha") == b.Shown(only(b)) })
	equal(t, "pid", b.Agents()["alpha"].PID, live)
}

func TestSessionSwitchSurvivesAnUnseenDeath(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	host := one(b, "__host")
	b.Enter("alpha", "/new")
	b.Until("the session has changed", func() bool { return b.Shown(only(b)) != alphaID })
	live := only(b)
	shown := b.Shown(live)
	b.Must(host.Signal(syscall.SIGKILL))
	kill(b, live)
	b.Expect(b.Run("ca", "up", "alpha"), 0, shown)
}

func TestKilledRestartLeavesTheAgentRunning(t *testing.T) {
	b := standIn(t)
	b.With("STAND_IN_EXIT_DELAY=1s").CA("up", "alpha")
	first := only(b)
	restart := b.Start("", "ca", "restart", "alpha")
	b.Until("Copilot has been told to end", func() bool { return len(journal(b, "signal")) > 0 })
	_ = restart.Cmd.Process.Kill()
	b.Until("it is back", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != first.PID })
	equal(t, "session", b.Shown(only(b)), alphaID)
}

func TestBinaryReplacedUnderRunningHosts(t *testing.T) {
	b := standIn(t)
	install := func() {
		b.Expect(b.Run("sh", "-c", `cp "$0" "$1.new" && mv -f "$1.new" "$1"`, tools.CA, b.Root+"/bin/ca"), 0)
	}
	install()
	b.Config(fmt.Sprintf("[hooks]\non_crash = 'touch %s/hook'\n", b.Root))
	host := b.Format(up(b, "alpha"), "#{pane_pid}")
	install()
	slashRestart(b, "alpha")
	last := only(b)
	kill(b, last)
	b.Until("it is back", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != last.PID && a.Hosted })
	b.Until("the hook has run", func() bool { return exists(b.Root + "/hook") })
	equal(t, "host", b.Format("alpha", "#{pane_pid}"), host)
	b.Expect(b.Run("ca", "stop", "alpha"), 0, "stopped")
}

func TestLaunchReturnsPinnedWhenTheHostLags(t *testing.T) {
	b := standIn(t)
	// Only the host calls tmux from a pane, and so it alone cannot see the prompt.
	b.Write(b.Root+"/lagging/tmux", "#!/bin/sh\n[ -z \"$TMUX_PANE\" ] && exec "+b.Root+"/bin/tmux \"$@\"\n")
	b.With("PATH="+b.Root+"/lagging:"+b.Env.Get("PATH")).CA("up", "alpha")
	equal(t, "pin", b.Pin("alpha"), alphaID)
}
