package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

// asleep waits until the agent sleeps.
func asleep(b *bed, agent string) (a testbed.Agent) {
	b.T.Helper()
	b.Until(agent+" is asleep", func() bool {
		a = b.Agents()[agent]
		return a.State == "idle" && a.Reason == "asleep" && a.PID == 0
	})
	return a
}

// awake waits until the agent's program is at its prompt.
func awake(b *bed, agent string) (a testbed.Agent) {
	b.T.Helper()
	b.Until(agent+" is awake", func() bool {
		a = b.Agents()[agent]
		return a.State == "idle" && a.Reason == "" && a.PID != 0
	})
	return a
}

// surroundings asks the agent for its folder and a variable that only its launch had.
func surroundings(b *bed, agent string) string {
	b.T.Helper()
	return strings.Fields(b.Ask(agent, "[run echo $PWD,$SECRET,$CA_AGENT]"))[2]
}

func TestSleepAndWake(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		hooks := logHooks(b, "")
		b.With("SECRET=kept").CA("up", "alpha", "--", "--add-dir", b.Root)
		sub := b.Workspace("alpha") + "/sub"
		b.Write(sub+"/file", "")
		b.Ask("alpha", "remember \x1b[31mthis")
		b.CA("send", "alpha", "--command", "/cwd "+sub)
		b.Until("it has changed folder", func() bool { return b.Agents()["alpha"].Cwd == sub })
		host := one(b, "__host")

		contains(t, b.CA("sleep", "alpha"), "put to sleep")
		equal(t, "session", asleep(b, "alpha").Session, alphaID)
		b.See("alpha", "> remember", "echo: remember", "press any key to wake it")
		for _, command := range []string{"log alpha", "search remember", "status alpha", "wait alpha", "drain --dry-run", "resume", "sleep alpha", "interrupt alpha"} {
			b.CA(strings.Fields(command)...)
		}
		contains(t, b.CA("ls"), "idle (asleep)", "total memory: ")
		contains(t, b.CA("doctor", "--fix", "--json"), `"findings":[]`)
		equal(t, "Copilots", len(b.Natives()), 0)

		b.Keys("alpha", "x", "Up", "C-c", "y", "Enter")
		awake(b, "alpha")
		contains(t, b.CA("status", "alpha", "--json"), `"blockers":[]`)
		contains(t, strings.Join(only(b).Argv, " "), alphaID, "--add-dir "+b.Root)
		equal(t, "prompts", len(b.Events(alphaID, "user.message")), 1)

		b.CA("sleep", "alpha")
		equal(t, "surroundings", surroundings(b, "alpha"), sub+",kept,alpha")
		contains(t, b.Ask("alpha", "[history]"), "remember")
		alive(t, host)
		equal(t, "crashes", len(journal(b, "crash")), 0)
		want := "on_start launch\non_idle done\non_start wake\non_start wake\non_idle done\non_idle done\n"
		b.Until("the hooks have told of turns and wakes alone", func() bool { return hooks() == want })
	})
}

func TestSendThatRacesSleepArrivesOnce(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "0")
		want := []string{"0"}
		// The gate waits a second after keys, so these meet it before and about its signal.
		for i, lead := range []time.Duration{0, 1050 * time.Millisecond} {
			sleep := b.Start("", "ca", "sleep", "alpha")
			time.Sleep(lead)
			want = append(want, fmt.Sprint(i+1))
			equal(t, "reply", b.Ask("alpha", want[i+1]), "echo: "+want[i+1]+"\n")
			if r := sleep.Wait(); r.Code != 0 {
				b.Expect(r, 3)
			}
			b.CA("up", "alpha")
		}
		// The last send comes as the program is being ended.
		exits := len(journal(b, "signal"))
		sleep := b.Start("", "ca", "sleep", "alpha")
		b.Until("it is signalled", func() bool { return strings.Count(b.Read(b.State("journal.jsonl")), `"kind":"signal"`) > exits })
		want = append(want, "last")
		equal(t, "reply", b.Ask("alpha", "last"), "echo: last\n")
		b.Expect(sleep.Wait(), 0, "put to sleep")
		equal(t, "prompts", b.Events(alphaID, "user.message"), want)
	})
}

func TestNothingIsSleptOn(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		b.Write(b.Root+"/bin/systemd-inhibit", "#!/bin/sh\nwhile sleep 1; do :; done\n")
		b.CA("up", "alpha", "--", "--experimental")
		copilot := only(b)
		refused := func(why ...string) {
			t.Helper()
			b.Eventually(func() error {
				if status := b.CA("status", "alpha"); !strings.Contains(status, why[0]) {
					return fmt.Errorf("the status lacks %q:\n%s", why[0], status)
				}
				return nil
			})
			b.Expect(b.Run("ca", "sleep", "alpha"), 3, why...)
			alive(t, copilot)
		}
		turn(b, "alpha", "go")
		refused("a turn is under way")
		b.Model.Open("go")
		b.CA("send", "alpha", "[ask Which?]")
		refused("dialog")
		b.CA("answer", "alpha", "--text", "this")
		b.Ask("alpha", "[delegate helper]")
		refused("a subagent is working")
		b.Model.Open("helper")
		b.CA("wait", "alpha")
		b.Ask("alpha", "[bg sleep 777]")
		refused("background shell")
		kill(b, b.Find("sleep 777")...)
		b.CA("wait", "alpha")

		b.CA("send", "alpha", "--command", "/every 1h tick")
		refused("it has 1 schedule")
		// The shell's end may start a turn at any time, so the exit code is left open.
		contains(t, b.Run("ca", "drain", "--dry-run").Out, "alpha has 1 schedule")
		b.CA("send", "alpha", "--command", "/keep-alive on")
		refused("keep-alive is on")
		b.Type("alpha", "my draft")
		refused("a draft is in the input box")

		// Once it has been started again, only the middle of its log tells of the schedule.
		b.With("CA_DEBUG=1").CA("restart", "alpha", "--force")
		if b.Program.Name != "1.0.63" {
			b.Until("doctor knows that it is not running", func() bool { return strings.Contains(b.CA("doctor"), "note dormant") })
		}
		b.Ask("alpha", "later")
		contains(t, b.CA("doctor", "--json"), `"findings":[]`)
		copilot = only(b)
		b.Config("sleep_after = '1s'")
		b.Until("its host has tried", func() bool { return strings.Contains(b.Read(b.State("debug.log")), "left running: it has 1 schedule") })
		alive(t, copilot)
	})
}

func TestWhatKeepsAnAgentAwake(t *testing.T) {
	b := standIn(t)
	refused := func(b *bed, agent, why string) {
		t.Helper()
		b.Expect(b.Run("ca", "sleep", agent), 3, why)
		contains(t, b.CA("status", agent), "kept awake", why)
	}
	refused(b, up(b, "steered", "--", "--remote"), "remote control is on")
	refused(b, up(b.With("MAILBOX_INTEGRATION=true"), "mailed"), "mailbox is on")
	b.CA("up", "alpha")
	b.Expect(b.Start(strings.Repeat("x", 1<<20), "ca", "send", "alpha", "-", "--wait").Wait(), 0)
	refused(b.With("CA_SESSION_WARN_MB=1"), "alpha", "may not wake")
	slashNew(b, "alpha")
	refused(b, "alpha", "another session open ("+alphaID[:8])
	b.CA("sleep", "alpha", "--force")

	terminal, pane := b.Terminal(100, 30)
	terminal.Line(pane, "ca alpha")
	terminal.See(pane, "/ commands")
	refused(b, "alpha", "someone is viewing it")
	b.Config("[agents.alpha]\nsleep_after = 1\n")
	b.Tmux("detach-client", "-s", "=alpha")
	asleep(b, "alpha")
	equal(t, "reason of the agent that has no sleep_after", b.Agents()["steered"].Reason, "")
	equal(t, "reply", b.Ask("alpha", "hello"), "echo: hello\n")
	asleep(b, "alpha")
}

func TestSleeperComesBackAsleep(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.CA("sleep", "alpha")
		for _, goDown := range []func(){func() { killServer(b) }, func() { kill(b, one(b, "__host")) }, func() { b.CA("drain") }} {
			goDown()
			b.Until("it is down", func() bool { a := b.Agents()["alpha"]; return a.State == "drained" || a.Reason == "needs resume" })
			contains(t, b.With("SECRET=new").CA("resume"), "resumed", "asleep")
			asleep(b, "alpha")
			b.See("alpha", "echo: first")
		}
		equal(t, "starts", len(journal(b, "start")), 1)
		b.CA("restart", "alpha")
		equal(t, "surroundings after a restart", surroundings(b, "alpha"), b.Workspace("alpha")+",new,alpha")
		b.CA("sleep", "alpha")
		b.CA("stop", "alpha")
		equal(t, "hosts and starts", []int{len(b.Find("__host")), len(journal(b, "start"))}, []int{0, 2})
		contains(t, b.CA("resume"), "left stopped")
	})
}

func TestSleeperDoesNotWakeOnASessionInUse(t *testing.T) {
	b := standIn(t)
	b.Adoptee("alpha", "SECRET=kept copilot --session-id="+alphaID)
	chat(b, "alpha", "first")
	b.CA("sleep", "alpha")
	asleep(b, "alpha")
	other := b.Shell("other", b.Home)
	b.Line(other, "copilot --session-id="+alphaID)
	b.See(other, "/ commands")
	b.Expect(b.Run("ca", "send", "alpha", "hello"), 4, "is open in pid")
	b.Keys("alpha", "x")
	b.See("alpha", "could not be started", "is now open in")
	b.Await("alpha", "crashed")
	b.Enter(other, "/exit")
	b.Until("the other has gone", func() bool { return len(b.Natives()) == 0 })

	b.Must(os.Remove(b.State("run/alpha.sock")))
	contains(t, b.CA("up", "alpha"), "woken")
	equal(t, "surroundings", surroundings(b, "alpha"), b.Workspace("alpha")+",kept,alpha")
}

func TestFailedWakeKeepsTheEnvironment(t *testing.T) {
	b := standIn(t)
	b.With("SECRET=kept").CA("up", "alpha")
	b.CA("sleep", "alpha")
	install(b, script(b, "broken", "echo cannot load >&2; exit 1"))
	b.Expect(b.Run("ca", "send", "alpha", "hello"), 1, "cannot load")
	b.See("alpha", "could not be started")
	b.Await("alpha", "crashed")
	contains(t, b.CA("doctor"), "cannot load")
	install(b, tools.StandIn.Bin)
	equal(t, "surroundings", surroundings(b, "alpha"), b.Workspace("alpha")+",kept,alpha")
}

func TestSentenceTypedAtASleeperIsNotSubmittedInPart(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("sleep", up(b, "alpha"))
		terminal, pane := b.Terminal(100, 30)
		terminal.Line(pane, "tmux attach -t =alpha")
		terminal.See(pane, "press any key")
		// The words go on until well after the input box has appeared.
		for after := 0; after < 4; time.Sleep(150 * time.Millisecond) {
			if terminal.Type(pane, "not "); strings.Contains(b.Screen("alpha"), "❯") {
				after++
			}
		}
		terminal.Line(pane, "push")
		b.Ask("alpha", "hello")
		equal(t, "prompts", b.Events(alphaID, "user.message"), []string{"hello"})
		terminal.Type(pane, "heard")
		b.See("alpha", "❯ heard")
	})
}

func TestViewerWhoComesDuringTheGateIsSeen(t *testing.T) {
	b := standIn(t)
	terminal, pane := b.Terminal(100, 30)
	b.CA("up", "alpha")
	// This tmux holds the gate's last capture of the screen back until a client has attached.
	b.Write(b.Root+"/slow/tmux", `#!/bin/sh
case "$*" in *capturep*) ! grep -qs 'go ahead true' `+b.State("debug.log")+` || until [ -n "$(`+b.Root+`/bin/tmux list-clients)" ]; do sleep 0.1; done; esac
exec `+b.Root+`/bin/tmux "$@"`)
	sleep := b.With("CA_DEBUG=1", "PATH="+b.Root+"/slow:"+b.Env.Get("PATH")).Start("", "ca", "sleep", "alpha")
	b.Until("it has passed its first look", func() bool { return strings.Contains(b.Read(b.State("debug.log")), "go ahead true") })
	terminal.Line(pane, "tmux attach -t =alpha")
	b.Expect(sleep.Wait(), 3, "someone is viewing it")
}
