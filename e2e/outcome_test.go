package e2e

import (
	"fmt"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// ends waits until an agent is in a state, with an outcome.
func ends(b *bed, agent, state, outcome string) (a testbed.Agent) {
	b.T.Helper()
	b.Eventually(func() error {
		if a = b.Agents()[agent]; a.State != state || a.Outcome != outcome {
			return fmt.Errorf("want %s and %q, but %+v", state, outcome, a)
		}
		return nil
	})
	return a
}

func TestOutcomes(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Config(`hooks.on_idle = 'echo "$CA_REASON $CA_TEXT" >>~/idle'`)
		heard := func(pattern string) {
			t.Helper()
			b.Until("on_idle has heard "+pattern, func() bool { return strings.HasSuffix(b.Read(b.Home+"/idle"), pattern+"\n") })
		}
		equal(t, "unread", ends(b, up(b, "alpha"), "idle", "").Unread, false)
		b.CA("send", "alpha", "hello")
		a := ends(b, "alpha", "idle", "done")
		equal(t, "reply", fmt.Sprint(a.LastReply, a.Unread), "echo: hellotrue")
		heard("done echo: hello")
		equal(t, "the reply", b.CA("log", "alpha", "--reply"), "echo: hello\n")
		equal(t, "unread", b.Agents()["alpha"].Unread, false)

		b.CA("send", "alpha", "[fail]")
		contains(t, ends(b, "alpha", "idle", "error").LastError, "the model refused")
		equal(t, "summary", b.CA("ls", "--summary"), "1 failed (alpha)\n")
		heard("the model refused")
		contains(t, b.Read(b.Home+"/idle"), "\nerror ")

		turn(b, "alpha", "never")
		equal(t, "the outcome of a turn under way", b.Agents()["alpha"].Outcome, "")
		b.Type("alpha", "my draft")
		b.See("alpha", "my draft")
		contains(t, b.CA("interrupt", "alpha"), "interrupted")
		equal(t, "the process", ends(b, "alpha", "idle", "interrupted").PID, a.PID)
		heard("interrupted ")
		b.See("alpha", "❯ my draft")
		contains(t, b.CA("interrupt", "alpha"), "no turn")
		b.Keys("alpha", "C-u")

		b.Ask("alpha", "again")
		equal(t, "unread after send --wait", ends(b, "alpha", "idle", "done").Unread, false)
		turn(b, "alpha", "killed")
		kill(b, only(b))
		b.Until("it is back", func() bool { back := b.Agents()["alpha"]; return back.State == "idle" && back.PID != a.PID })
		equal(t, "unread after a crash", ends(b, "alpha", "idle", "interrupted").Unread, true)

		b.Ask("alpha", "and again")
		turn(b, "alpha", "power cut")
		kill(b, append(b.Find("__host"), b.Natives()...)...)
		ends(b, "alpha", "stopped", "interrupted")
		b.CA("resume")
		a = ends(b, "alpha", "idle", "interrupted")
		equal(t, "unread after a reboot", a.Unread, true)

		b.Ask("alpha", "last")
		active := ends(b, "alpha", "idle", "done").LastActivity
		b.CA("stop", "alpha")
		equal(t, "activity after a stop", ends(b, "alpha", "stopped", "done").LastActivity, active)
	})
}

func TestSendNowSteersATurn(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		turn(b, up(b, "alpha"), "go")
		queued := b.Start("", "ca", "send", "alpha", "afterwards")
		b.Until("a send is waiting", func() bool { return strings.Contains(queued.Output(), "waiting to send") })
		contains(t, b.CA("send", "alpha", "--now", "!turn left"), "when its present step ends")
		b.Model.Open("go")
		b.Expect(queued.Wait(), 0)
		replies(b, "afterwards")
		equal(t, "prompts", squeeze(strings.Join(b.Events(alphaID, "user.message"), "|")), "[gate go]|!turn left|afterwards")

		turn(b, "alpha", "on")
		job := b.Start("", "ca", "send", "alpha", "--now", "--wait", "turn right")
		b.See("alpha", "[pending")
		b.Model.Open("on")
		equal(t, "reply", b.Expect(job.Wait(), 0).Out, "echo: turn right\n")

		b.CA("send", "alpha", "[ask Which?]")
		asks(b)
		b.Expect(b.Run("ca", "send", "alpha", "--now", "no answer", "--timeout", "1s"), 5, "at a dialog")
		b.CA("interrupt", "alpha")
		b.Await("alpha", "idle")
	})
}

func TestAttachingReadsAResult(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "beta", "gamma")
	b.CA("send", "--all", "hello")
	for _, agent := range []string{"alpha", "beta", "gamma"} {
		equal(t, "unread", ends(b, agent, "idle", "done").Unread, true)
	}
	terminal, pane := b.Terminal(80, 24)
	for agent, command := range map[string]string{"alpha": "ca alpha", "beta": "tmux attach -t =beta"} {
		terminal.Line(pane, "clear; "+command)
		terminal.See(pane, "["+agent+"]")
		b.Until("it is read", func() bool { return !b.Agents()[agent].Unread })
		terminal.Keys(pane, "C-b", "d")
		terminal.See(pane, "detached")
	}
	killServer(b)
	equal(t, "the first row", strings.Fields(strings.Split(b.CA("ls"), "\n")[1])[0], "gamma")
	equal(t, "unread", []bool{b.Agents()["alpha"].Unread, b.Agents()["beta"].Unread}, []bool{false, false})
}

func TestSeveralAtOnce(t *testing.T) {
	b := standIn(t)
	b.CA("up", "api", "web", "off")
	b.CA("stop", "off")
	turn(b, "api", "go")
	type result struct{ Name, Result, Reply, Error string }
	r := b.Expect(b.Run("ca", "send", "api,web", "hello", "--wait", "--timeout", "5s", "--json"), 5, "nothing was sent to api")
	results := testbed.Decode[[]result](b, r.Out)
	equal(t, "results", []string{results[0].Result, results[1].Reply}, []string{"failed", "echo: hello"})
	b.Model.Open("go")
	contains(t, b.CA("send", "--all", "both", "--wait"), "api:\n  echo: both", "web:\n  echo: both")
	equal(t, "the stopped one", b.Agents()["off"].State, "stopped")
	b.CA("send", "web", "[ask Which?]")
	equal(t, "states", b.CA("wait", "--all", "--for", "idle, Waiting"), "api: idle\nweb: waiting\n")
	b.Expect(b.Run("ca", "send", "api,nobody", "hello"), 2, "no agent named nobody")
	b.Expect(b.Run("ca", "send", ",", "hello"), 2, "not an agent name")
	b.Expect(b.Run("ca", "wait", "--all", "--for", "idle,"), 2, "cannot wait for")
}
