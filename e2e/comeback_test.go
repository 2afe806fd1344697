package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// crash ends alpha's Copilot with a signal, and waits until it is back.
func crash(b *bed, sig syscall.Signal) testbed.Agent {
	b.T.Helper()
	pid := b.Agents()["alpha"].PID
	b.Must(syscall.Kill(pid, sig))
	b.Until("it is back", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != pid })
	return b.Agents()["alpha"]
}

func TestItComesBackWhereItWasWorking(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		from, to := b.Home+"/old", b.Home+"/new"
		b.Must(os.MkdirAll(from+"/elsewhere", 0o700))
		b.CA("up", "alpha", "--dir", from+"/ws")
		b.Ask("alpha", "first")
		worksIn := func(when, dir string) {
			t.Helper()
			equal(t, "cwd "+when, testbed.Decode[[]struct{ Cwd string }](b, b.CA("ls", "--json"))[0].Cwd, dir)
			contains(t, b.Ask("alpha", "[run pwd]"), dir+"\n")
		}
		b.CA("send", "alpha", "--command", "/cwd "+from+"/elsewhere")
		b.Until("it has moved", func() bool { return strings.Contains(b.CA("ls"), "elsewhere") })
		crash(b, syscall.SIGKILL)
		worksIn("after a crash", from+"/elsewhere")
		b.CA("restart", "alpha")
		worksIn("after a restart", from+"/elsewhere")

		b.CA("drain")
		b.Expect(b.Run("cp", "-R", from, to), 0)
		b.CA("migrate", from, to)
		b.CA("resume")
		worksIn("after a migration", to+"/elsewhere")

		killServer(b)
		b.Must(os.RemoveAll(to + "/elsewhere"))
		b.Expect(b.Run("ca", "resume"), 0, to+"/elsewhere, is gone")
		worksIn("once that folder is gone", to+"/ws")
	})
}

func TestWorktreeSurvivesARebootInAShellPane(t *testing.T) {
	on(t, tools.Newest(), func(t *testing.T, b *bed) {
		b.Must(os.MkdirAll(b.Workspace("alpha"), 0o700))
		b.Expect(b.Run("sh", "-c", `cd "$0" && git init -q && git -c user.name=ca -c user.email=ca@example.invalid commit -q --allow-empty -m first`, b.Workspace("alpha")), 0)
		b.Adoptee("alpha", "copilot --session-id="+id(1))
		b.Ask("alpha", "first")
		b.Enter("alpha", "/worktree feature")
		b.Until("it has moved", func() bool { return len(b.Events(id(1), "session.context_changed")) > 0 })
		killServer(b)
		b.CA("resume")
		contains(t, b.Ask("alpha", "[run pwd]"), b.Workspace("alpha")+".worktrees/feature\n")
	})
}

func TestAllowAllOnScreenLastsAsLongAsItsSession(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b.Asking(), "alpha"), "first")
		b.CA("send", "alpha", "--command", "/allow-all on")
		b.Until("it allows all", func() bool { return b.Agents()["alpha"].Permission == "all" })
		slashRestart(b, "alpha")
		crash(b, syscall.SIGKILL)
		contains(t, b.Ask("alpha", "[run touch made && echo made it]"), "made it")
		b.CA("new", "alpha")
		b.CA("send", "alpha", "[run touch made]")
		equal(t, "permission", b.Await("alpha", "waiting").Permission, "manual")
	})
}

func TestAFixByTheDoctorKeepsThePermissionOnScreen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flags, command, want string }{{"--allow-all", "/allow-all off", "waiting"}, {"--allow-all", "/allow-all on", "idle"}} {
		t.Run(c.command[1:], func(t *testing.T) {
			light(t, func(t *testing.T, b *bed) {
				drift(b.Asking(), "alpha", id(1), c.flags)
				b.CA("send", "alpha", "--command", c.command)
				b.See("alpha", "All permissions")
				b.Expect(b.Run("ca", "doctor", "--fix"), 0, "restart it in its pane")
				b.CA("send", "alpha", "[run touch made]")
				b.CA("wait", "alpha", "--for", "idle,waiting")
				equal(t, "state and file", fmt.Sprint(b.Agents()["alpha"].State, exists(b.Workspace("alpha")+"/made")), fmt.Sprint(c.want, c.want == "idle"))
			})
		})
	}
}

func TestFlagsAreKeptOnceTheyHaveStarted(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Expect(b.Run("ca", "up", "alpha", "--", "--no-such-flag"), 1, "--no-such-flag")
		b.CA("up", "alpha")
		b.CA("restart", "alpha", "--", "--add-dir", b.Root)
		pane := b.Format("alpha", "#{pane_id}")
		b.Expect(b.Run("ca", "restart", "alpha", "--", "--no-such-flag"), 1, "--no-such-flag", "running with its earlier ones")
		equal(t, "pane", b.Format("alpha", "#{pane_id}"), pane)
		contains(t, strings.Join(only(b).Argv, " "), "--add-dir "+b.Root)
		killServer(b)
		b.CA("resume")
		contains(t, strings.Join(only(b).Argv, " "), "--add-dir "+b.Root)
	})
}

func TestThrowawayOfASlowRestartIsNeverPinned(t *testing.T) {
	on(t, tools.Newest(), func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.Enter("alpha", "/restart")
		child := 0
		for deadline := time.Now().Add(testbed.Patience); child == 0 && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			locks, _ := filepath.Glob(b.Session("*") + "/inuse.*.lock")
			for _, lock := range slices.DeleteFunc(locks, func(path string) bool { return strings.Contains(path, alphaID) }) {
				_, _ = fmt.Sscanf(filepath.Base(lock), "inuse.%d", &child)
			}
		}
		if child == 0 {
			t.Fatal("no throwaway session was seen")
		}
		b.Must(syscall.Kill(child, syscall.SIGSTOP))
		// The host goes by locks only for a process that is over five seconds old.
		b.Until("the child is no longer young", func() bool { p, _ := proc.Lookup(child); return time.Since(p.Started) > 9*time.Second })
		b.Run("ca", "doctor", "--fix")
		equal(t, "session after a crash", crash(b, syscall.SIGKILL).Session, alphaID)
		equal(t, "pins", len(journal(b, "pin")), 1)
	})
}

func TestCleanedLogsMoveNothing(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "the long conversation")
		b.CA("new", "alpha")
		b.Ask("alpha", "on the side")
		b.CA("send", "alpha", "--command", "/resume "+alphaID)
		b.Until("the pin has followed", func() bool { return b.Pin("alpha") == alphaID })
		b.Await("alpha", "idle")
		logs, _ := filepath.Glob(b.Home + "/.copilot/logs/process-*")
		for _, log := range logs {
			b.Must(os.Remove(log))
		}
		b.CA("doctor", "--fix")
		equal(t, "pin", b.Pin("alpha"), alphaID)
		equal(t, "history", b.Ask("alpha", "[history]"), "history: the long conversation\n")
	})
}

// A step of the clock makes a process's log and events look older, or newer,
// than they are.
func TestClockStep(t *testing.T) {
	b := standIn(t)
	b.Write(b.PinPath("alpha"), id(1))
	b.Adoptee("alpha", "copilot --session-id="+id(1))
	shown := slashNew(b, "alpha")
	chat(b, "alpha", "same words")
	logs, _ := filepath.Glob(b.Home + "/.copilot/logs/process-*")
	b.Must(os.Rename(logs[0], fmt.Sprintf("%s/process-1000-%d.log", filepath.Dir(logs[0]), only(b).PID)))
	events := b.Session(shown) + "/events.jsonl"
	b.Write(events, strings.NewReplacer(`"timestamp":"20`, `"timestamp":"29`, "echo: same words", "an older reply").Replace(b.Read(events)))
	b.Until("its log is found", func() bool { return b.Agents()["alpha"].Session == shown })
	equal(t, "reply", b.Ask("alpha", "same words"), "echo: same words\n")
	equal(t, "pin", b.Pin("alpha"), shown)
}

func TestRetypedCommandLineTakesThePinOnlyOncePrompted(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "weeks ago")
		b.CA("new", "alpha")
		b.Ask("alpha", "today")
		current := b.Pin("alpha")
		retype := func() {
			killServer(b)
			b.Adoptee("alpha", "copilot --yolo --session-id="+alphaID)
		}
		retype()
		equal(t, "findings", kinds(doctor(b, 0, "--fix")), []string{"alpha pin-drift reported"})
		b.Expect(b.Run("ca", "up", "alpha"), 0, "which is not its pin")
		b.Type("alpha", "x")
		b.Until("it has a draft", func() bool { return !strings.Contains(b.Screen("alpha"), "/ commands") })
		b.Expect(b.Run("ca", "resume"), 3, "draft", "`ca resume alpha`")
		b.Keys("alpha", "BSpace")
		b.See("alpha", "/ commands")
		b.Expect(b.Run("ca", "resume"), 0, "alpha: resumed", current[:8])
		equal(t, "panes", panesBySession(b), "alpha")
		equal(t, "the old line's flag is back", slices.Contains(only(b).Argv, "--yolo"), false)

		retype()
		chat(b, "alpha", "back to this")
		equal(t, "findings", kinds(doctor(b, 0, "--fix")), []string{"alpha pin-drift fixed"})
		equal(t, "pin", b.Pin("alpha"), alphaID)
	})
}

func TestUsersOwnCopilotNeverBecomesTheAgent(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		var own []string
		for i, dir := range []string{b.Home, b.Workspace("alpha")} {
			pane := b.Tmux("new-window", "-d", "-t", "=alpha:", "-c", dir, "-P", "-F", "#{pane_id}", "copilot --session-id="+id(i+1))
			b.Enter(pane, "my own")
			b.See(pane, "echo: my own")
			own = append(own, id(i+1))
		}
		b.CA("send", "alpha", "--command", "/exit")
		b.Await("alpha", "stopped")
		b.CA("doctor", "--fix")
		equal(t, "history", b.Ask("alpha", "[history]"), "history: first\n")
		for _, session := range own {
			equal(t, "prompts in the user's own", b.Events(session, "user.message"), []string{"my own"})
		}
	})
}

func TestAgentKeepsItsHome(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		home := b.Root + "/own-home"
		b.With("COPILOT_HOME="+home).CA("up", "alpha")
		b.Ask("alpha", "weeks of work")
		killServer(b)
		b.CA("resume")
		equal(t, "history", b.Ask("alpha", "[history]"), "history: weeks of work\n")
		b.Expect(b.Run("ca", "doctor"), 0)

		killServer(b)
		b.Must(os.Rename(home, home+".away"))
		b.Expect(b.Run("ca", "resume"), 1, "would start blank", home)
		b.With("COPILOT_HOME=" + home + ".away").CA("resume")
		contains(t, b.Ask("alpha", "[history]"), "weeks of work")
	})
}

func TestLostConversationNeverStartsBlank(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "weeks of work")
	b.Until("the host knows of it", func() bool { return strings.Contains(b.Read(b.State("run/alpha.json")), "has_history") })
	b.Must(os.Remove(b.Session(alphaID) + "/events.jsonl"))
	kill(b, only(b))
	b.See("alpha", "not starting Copilot again", "shell$")
	b.Expect(b.Run("ca", "up", "alpha"), 1, "would start blank", "ca new alpha")
	b.CA("new", "alpha")
}

func TestAgentsOwnEnvDoesNotMisleadCA(t *testing.T) {
	b := standIn(t)
	home := b.Root + "/own-home"
	b.Ask(up(b, "beta"), "in the usual home")
	hooks := logHooks(b, fmt.Sprintf("[env]\nXDG_CONFIG_HOME = %q\nCOPILOT_HOME = %q\n", b.Root+"/xdg", home))
	b.Ask(up(b, "alpha"), "hello")
	b.Until("its hooks have run", func() bool { return strings.Contains(hooks(), "on_start") && strings.Contains(hooks(), "on_idle") })
	equal(t, "pin", b.Read(home+"/agents/alpha.sid"), alphaID+"\n")
	contains(t, b.Read(home+"/session-state/"+alphaID+"/events.jsonl"), "hello")
	contains(t, b.CA("who", alphaID[:8]), "agent alpha")
	b.Expect(b.Run("ca", "restart", "beta"), 2, "its conversation", "copy it there")
	equal(t, "beta", b.Agents()["beta"].State, "idle")
}

func TestScriptsSwapsSurviveAReboot(t *testing.T) {
	light(t, func(_ *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		for n := 1; n <= 2; n++ {
			b.Tmux("respawn-pane", "-k", "-t", "=alpha:", "-c", b.Workspace("alpha"), fmt.Sprintf("exec copilot --session-id=%s -i 'carry on'", id(n)))
			if b.Program.Name == "1.0.63" {
				// It ignores -i next to --session-id.
				chat(b, "alpha", "carry on")
			}
			b.Until("it has answered", func() bool { return len(b.Events(id(n), "assistant.turn_end")) > 0 })
			b.Until("it has been noticed", func() bool {
				return strings.Contains(b.Read(b.State("run/alpha.json")), fmt.Sprintf(`"pid":%d,`, only(b).PID))
			})
		}
		killServer(b)
		b.Until("the follower has gone too", func() bool { return len(b.Find("__follow")) == 0 })
		b.Expect(b.Run("ca", "resume"), 0, id(2)[:8])
	})
}

func TestSIGTERMFromOutsideIsACrash(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bed) {
		turn(b, up(b, "alpha"), "never")
		equal(t, "session", crash(b, syscall.SIGTERM).Session, alphaID)
		// An idle one is told from /exit by there having been no key of late.
		b.Ask("alpha", "hello")
		answered := time.Now()
		b.Until("the keys are old", func() bool { return time.Since(answered) > 4*time.Second })
		crash(b, syscall.SIGTERM)
		for _, e := range journal(b, "crash") {
			contains(t, e.Evidence, "from outside")
		}
		equal(t, "crashes", len(journal(b, "crash")), 2)
	})
}

func TestExitAndRelaunchLeaveOneWindow(t *testing.T) {
	b := standIn(t)
	exit := func() {
		b.Enter("alpha", "/exit")
		b.See("alpha", "shell$")
	}
	pane := b.Format(up(b, "alpha"), "#{pane_id}")
	exit()
	b.CA("up", "alpha")
	equal(t, "pane", b.Format("alpha", "#{pane_id} #{session_windows}"), pane+" 1")

	// Typed into that very shell, the launch cannot take its pane at once.
	terminal, outer := b.Terminal(120, 40)
	terminal.Line(outer, "ca alpha")
	terminal.See(outer, "/ commands")
	exit()
	terminal.Line(outer, "ca alpha")
	terminal.See(outer, "/ commands")
	b.Until("the old window is closed", func() bool { return b.Format("alpha", "#{session_windows}") == "1" })
	equal(t, "state", b.Agents()["alpha"].State, "idle")
}

func TestFailedResumeKeepsTheDrain(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "off")
	b.CA("stop", "off")
	b.CA("drain")
	b.Write(b.State("migration.json"), `{"version":1,"old":"/old","new":"/new"}`)
	b.Expect(b.Run("ca", "resume"), 1, "a migration was interrupted")
	equal(t, "states", b.CA("ls", "--summary"), "2 drained\n")
}

func TestNewerFilesAreLeftAlone(t *testing.T) {
	b := standIn(t)
	const newer = `{"version":99}`
	b.Write(b.State("fleet.json"), newer)
	b.Expect(b.Run("ca", "up", "alpha"), 0, "fleet.json was written by a newer ca")
	b.CA("stop", "alpha")
	b.Write(b.State("run/alpha.json"), newer)
	for _, verb := range []string{"up", "stop", "restart", "forget"} {
		b.Expect(b.Run("ca", verb, "alpha"), 1, "upgrade ca")
	}
	b.Expect(b.Run("ca", "drain", "--timeout", "0s", "--force"), 1, "upgrade ca")
	equal(t, "files", b.Read(b.State("fleet.json"))+b.Read(b.State("run/alpha.json")), newer+newer)
}
