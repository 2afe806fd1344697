package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

var sends = flag.Int("sends", 12, "how many prompts TestSendsArriveOnce gives")

// squeeze drops what Copilot may change: white space, and ca's invisible guard.
func squeeze(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "\u200b", "")), " ")
}

func TestSendsArriveOnce(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Write(b.Workspace("alpha")+"/notes.txt", "notes")
		ran := b.Root + "/ran"
		nothing := func() {}
		cases := []struct {
			text          string
			before, after func()
		}{
			{"right after a start %d", func() { b.CA("stop", "alpha", "--force") }, nothing},
			{"line one %d\n\n\tline two\r\nline three", nothing, nothing},
			{"large %d " + strings.Repeat("0123456789 abcdefgh\n", 1024), nothing, nothing},
			{"héllo 世界 🙂 %d", nothing, nothing},
			{"!touch " + ran + " %d", nothing, nothing},
			{" /exit %d", nothing, nothing},
			{"read %d @notes", nothing, nothing},
			{"in copy mode %d\nsecond line", func() { b.Tmux("copy-mode", "-t", "=alpha:") }, nothing},
			{"over a draft %d", func() { b.Type("alpha", "my draft"); b.See("alpha", "my draft") }, func() {
				b.See("alpha", "my draft", "@ files")
				b.Keys("alpha", "C-u")
				b.See("alpha", "/ commands")
			}},
			{"escape %d \x1b[201~\r!touch " + ran + "\r\x03", nothing, nothing},
			{"after a focus-out %d", func() {
				b.Type("alpha", "\x1b[O")
				b.Until("the cursor is hidden", func() bool { return b.Format("alpha", "#{cursor_flag}") == "0" })
			}, nothing},
			{`"quoted" %d #{pane_id} $(touch ` + ran + `) ;`, nothing, nothing},
		}
		visible := strings.NewReplacer("\x1b", "␛", "\x03", "␃")
		var want []string
		for i := range *sends {
			c := cases[i%len(cases)]
			text := fmt.Sprintf(c.text, i)
			c.before()
			b.Expect(b.Start(text, "ca", "send", "alpha", "-", "--wait", "--timeout", "1m").Wait(), 0, "echo: ")
			c.after()
			want = append(want, squeeze(visible.Replace(text)))
		}
		got := b.Events(alphaID, "user.message")
		equal(t, "prompts", len(got), len(want))
		for i := range got {
			equal(t, "prompt", squeeze(got[i]), want[i])
		}
		equal(t, "a command ran", exists(ran), false)
	})
}

func TestSendQueuesAndReportsFailure(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		turn(b, up(b, "alpha"), "go")
		var jobs []*testbed.Job
		for i := range 3 {
			jobs = append(jobs, b.Start("", "ca", "send", "alpha", fmt.Sprint("queued ", i), "--wait"))
		}
		b.Model.Open("go")
		for i, job := range jobs {
			equal(t, "reply", b.Expect(job.Wait(), 0).Out, fmt.Sprintln("echo: queued", i))
		}
		equal(t, "prompts", slices.Sorted(slices.Values(b.Events(alphaID, "user.message"))), []string{"[gate go]", "queued 0", "queued 1", "queued 2"})
		equal(t, "the word exit", squeeze(b.Ask("alpha", "exit")), "echo: exit")
		contains(t, b.Ask("alpha", "[run echo four$((2+2))]"), "four4")
		b.Expect(b.Run("ca", "send", "alpha", "[fail]", "--wait"), 1, "the model failed")

		job := b.Start("", "ca", "send", "alpha", "[gate never]", "--wait")
		b.Await("alpha", "working")
		b.Until("the turn is aborted", func() bool {
			if b.Agents()["alpha"].State == "working" {
				b.Keys("alpha", "Escape")
			}
			return job.Output() != ""
		})
		b.Expect(job.Wait(), 1, "aborted")
	})
}

func TestSendCommand(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.CA("send", "alpha", "--command", "/new")
		// The next send must go to the session that the command opened.
		equal(t, "history", squeeze(b.Ask("alpha", "[history]")), "history:")
		b.Until("the pin has moved", func() bool { return b.Pin("alpha") != alphaID })
		equal(t, "prompts in the old session", b.Events(alphaID, "user.message"), []string{"first"})
	})
}

func TestSendRefusals(t *testing.T) {
	b := standIn(t)
	pane := b.Shell("alpha", b.Workspace("alpha"))
	b.Expect(b.Start(strings.Repeat("x", 1<<20+1), "ca", "send", "alpha", "-").Wait(), 2, "over 1 MB")
	b.Expect(b.Run("sh", "-c", "yes | ca send alpha -"), 2, "over 1 MB")
	b.Expect(b.Run("ca", "send", "alpha", " \n"), 2, "no text")
	b.Expect(b.Run("ca", "send", "alpha", "\xff"), 2, "UTF-8")
	b.Expect(b.Run("ca", "send", "alpha", "--command", "!ls"), 2, "starts with /")
	b.Expect(b.Run("ca", "send", "alhpa", "hello"), 2, "did you mean alpha")
	equal(t, "Copilots", len(b.Natives()), 0)
	b.Ask("alpha", "touch typed")
	equal(t, "the shell's screen", strings.TrimSpace(b.Screen(pane)), "shell$")
}

func TestEventsFollower(t *testing.T) {
	b := standIn(t)
	follower := b.Start("", "ca", "events", "alpha", "-f", "--json")
	seen := func(want string) {
		t.Helper()
		b.Eventually(func() error {
			var got []string
			for _, e := range entries(b, follower.Output(), "start", "state", "pin", "exit") {
				got = append(got, strings.TrimSpace(strings.TrimPrefix(e.Kind, "state")+e.State))
			}
			if strings.Join(got, " ") != want {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
	b.CA("up", "alpha", "beta")
	seen("start starting pin idle")
	b.Must(os.Rename(b.State("journal.jsonl"), b.State("journal.jsonl.1")))
	b.Ask("alpha", "fast")
	seen("start starting pin idle working idle")
	b.Must(os.Remove(b.State("journal.jsonl")))
	b.CA("stop", "alpha")
	seen("start starting pin idle working idle exit stopped")

	equal(t, "since the future", b.CA("events", "--since", "2999-01-01"), "")
	contains(t, b.CA("events", "beta", "--since", "1h"), "beta", "the workspace has none to resume")
	b.Expect(b.Run("ca", "wait", "alpha", "beta", "--for", "stopped", "--any"), 0, "alpha: stopped")
	b.Expect(b.Run("ca", "wait", "alpha", "beta", "--for", "stopped", "--timeout", "0.2"), 5, "beta is idle")
}

func TestHooks(t *testing.T) {
	b := standIn(t)
	dir := b.Root + "/it's $(touch pwned)"
	b.Must(os.Mkdir(dir, 0o700))
	b.Config(fmt.Sprintf(`mailbox = true
[hooks]
on_start = 'sleep 50'
on_attach = 'echo "attach $CA_REASON" >>~/log'
on_idle = 'echo "global $CA_EVENT $CA_AGENT $CA_SESSION $CA_WORKSPACE" >>~/log; echo oops >&2; exit 9'
[agents.alpha]
dir = %q
hooks.on_idle = 'echo own >>~/log'
`, dir))
	b.Write(b.Home+"/.copilot/installed-plugins/source/plugin/skills/mailbox/scripts/mailbox-poke.sh", "#!/bin/sh\necho \"$*\" >>~/pokes\n")
	b.Ask(up(b, "alpha"), "hello")
	want := fmt.Sprintf("global on_idle alpha %s %s\nown\n", alphaID, dir)
	b.Until("both idle hooks have run", func() bool { return b.Read(b.Home+"/log") == want })
	contains(t, journal(b, "hook")[0].Evidence, "on_idle failed", "oops")
	terminal, pane := b.Terminal(80, 24)
	terminal.Line(pane, "ca alpha")
	b.Until("the attach hook has run", func() bool { return b.Read(b.Home+"/log") == want+"attach already running\n" })
	b.Until("the mailbox is poked", func() bool { return b.Read(b.Home+"/pokes") == "alpha --wait\nalpha\n" })
	equal(t, "spliced", exists(dir+"/pwned"), false)
}

func TestSendAdoptsAShellPane(t *testing.T) {
	b := standIn(t)
	b.Write(b.PinPath("alpha"), id(1))
	b.Adoptee("alpha", "copilot --session-id="+id(1))
	b.CA("send", "alpha", "--command", "/new")
	live := only(b)
	b.Until("the session has changed", func() bool { return b.Shown(live) != id(1) })
	shown := b.Shown(live)
	kill(b, live)
	b.Expect(b.Run("ca", "up", "alpha"), 0, shown)
}
