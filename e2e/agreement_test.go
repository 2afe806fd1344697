package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// logHooks makes every hook add a line to a file, and returns its reader.
func logHooks(b *bed, moreConfig string) func() string {
	config := "[hooks]\n"
	for _, hook := range []string{"on_start", "on_waiting", "on_idle", "on_crash"} {
		config += fmt.Sprintf("%s = 'echo $CA_EVENT $CA_REASON >>%s/hooks'\n", hook, b.Root)
	}
	b.Config(config + moreConfig)
	return func() string { return b.Read(b.Root + "/hooks") }
}

// witness checks that all of ca's readers say the same of the agent alpha.
type witness struct {
	*bed
	hooks func() string
	// fired are the lines that the hooks have written so far.
	fired int
}

// agree waits for a state, and checks that exactly the given hooks have fired
// since the last call. Hooks run side by side, so their order is not checked.
func (w *witness) agree(state, reason string, hooks ...string) {
	w.T.Helper()
	type said struct{ State, Reason string }
	want := said{state, reason}
	w.Eventually(func() error {
		states := journal(w.bed, "state")
		last := states[len(states)-1]
		for reader, got := range map[string]said{
			"ls":          testbed.Decode[[]said](w.bed, w.CA("ls", "--json"))[0],
			"status":      testbed.Decode[said](w.bed, w.CA("status", "alpha", "--json")),
			"the journal": {last.State, last.Evidence},
		} {
			if got != want {
				return fmt.Errorf("%s says %v, not %v", reader, got, want)
			}
		}
		fired := strings.Split(strings.TrimSpace(w.hooks()), "\n")[w.fired:]
		if !slices.Equal(slices.Sorted(slices.Values(fired)), slices.Sorted(slices.Values(hooks))) {
			return fmt.Errorf("at %v the hooks were %q, not %q", want, fired, hooks)
		}
		return nil
	})
	w.fired += len(hooks)
	for _, target := range []string{"idle", "waiting", "stopped"} {
		if target == state {
			w.Expect(w.Run("ca", "wait", "alpha", "--for", target, "--timeout", "1m"), 0)
		} else {
			w.Expect(w.Run("ca", "wait", "alpha", "--for", target, "--timeout", "100ms"), 5)
		}
	}
}

func TestEveryReaderAgreesInEveryState(t *testing.T) {
	on(t, usual(), func(_ *testing.T, b *bed) {
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL").With("EDITOR=" + editor(b))
		w := &witness{bed: b, hooks: logHooks(b, "")}
		b.CA("up", "alpha", "--", "--allow-tool", "shell(sleep)")
		w.agree("waiting", "folder trust", "on_start launch", "on_waiting folder trust")
		b.Keys("alpha", "Enter")
		w.agree("idle", "")

		b.CA("send", "alpha", "[gate turn]")
		w.agree("working", "")
		b.Model.Open("turn")
		w.agree("idle", "", "on_idle done")

		b.CA("send", "alpha", "[run touch refused]")
		w.agree("waiting", "approval", "on_waiting approval")
		b.See("alpha", "Do you want to")
		b.Keys("alpha", "Escape")
		w.agree("idle", "", "on_idle interrupted")

		b.CA("send", "alpha", "[ask which one?]")
		w.agree("waiting", "question", "on_waiting question")
		b.See("alpha", "enter ")
		b.Answer("alpha", "this one")
		w.agree("idle", "", "on_idle done")

		b.Enter("alpha", "/resume")
		w.agree("waiting", "dialog", "on_waiting dialog")
		b.Keys("alpha", "Escape")
		w.agree("idle", "")

		b.CA("send", "alpha", "[delegate helper]")
		w.agree("working", "subagent")
		b.Model.Open("helper")
		w.agree("idle", "", "on_idle done")

		b.CA("send", "alpha", "[bg sleep 555]")
		w.agree("working", "background shell")
		kill(b, one(b, "sleep 555"))
		w.agree("idle", "", "on_idle done")

		b.Keys("alpha", "C-g")
		w.agree("unknown", "its screen is not recognised, as when an editor is open")
		closeEditor(b)
		w.agree("idle", "")

		b.CA("restart", "alpha", "--", "--plan")
		w.agree("waiting", "folder trust", "on_start restart", "on_waiting folder trust")
		b.Keys("alpha", "Enter")
		b.CA("send", "alpha", "[plan]")
		w.agree("waiting", "plan approval", "on_waiting plan approval")
		b.See("alpha", "Plan Ready")
		b.Keys("alpha", "Escape")
		w.agree("idle", "", "on_idle interrupted")

		b.CA("stop", "alpha")
		w.agree("stopped", "")
	})
}

// editor returns a script for Ctrl+G, which stays open until closeEditor.
func editor(b *bed) string {
	b.Write(b.Root+"/editing", "#!/bin/sh\nprintf '\\033[H\\033[2Jin the editor\\n'\nuntil rm ~/saved 2>/dev/null; do sleep 0.2; done\n")
	return b.Root + "/editing"
}

func closeEditor(b *bed) { b.Write(b.Home+"/saved", "") }

func TestWaitingEndsWithTheWholeTurn(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		hooks := logHooks(b, "")
		b.Write(b.Home+"/.copilot/hooks/stop.json", `{"version":1,"hooks":{"agentStop":[{"type":"command","bash":"sleep 1; cat ~/verdict; : >~/verdict"}]}}`)
		b.Write(b.Home+"/verdict", `{"decision":"block","reason":"keep going"}`)
		equal(t, "the reply after a stop hook", b.Ask(up(b, "alpha"), "first"), "echo: keep going\n")
		b.Until("on_idle has fired", func() bool { return hooks() == "on_start launch\non_idle done\n" })

		b.CA("restart", "alpha", "--", "--autopilot", "--allow-all")
		send := b.Start("", "ca", "send", "alpha", "[pilot task]", "--wait")
		b.Until("Copilot has urged the model on", func() bool { return len(b.Events(alphaID, "user.message")) == 4 })
		wait := b.Start("", "ca", "wait", "alpha")
		b.Expect(b.Run("ca", "stop", "alpha"), 3, "a turn is under way")
		equal(t, "output before the end", send.Output()+wait.Output(), "")
		b.Model.Open("task")
		equal(t, "the reply in autopilot", b.Expect(send.Wait(), 0).Out, "the task is done\n")
		b.Expect(wait.Wait(), 0, "alpha: idle")
		b.Until("on_idle has fired once more", func() bool { return hooks() == "on_start launch\non_idle done\non_start restart\non_idle done\n" })
	})
}

func TestStatusLineAndKeepAliveAreNoWork(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		useStatusLine(b)
		for _, name := range []string{"systemd-inhibit", "caffeinate"} {
			b.Write(b.Root+"/bin/"+name, "#!/bin/sh\ntouch ~/awake\nsleep 999\n")
		}
		b.See(up(b, "alpha"), "12%")
		if b.Program.Real {
			b.CA("send", "alpha", "--command", "/keep-alive on")
			b.Until("it keeps the machine awake", func() bool { return exists(b.Home + "/awake") })
		}
		equal(t, "reply", b.Ask("alpha", "hello"), "echo: hello\n")
		b.CA("wait", "alpha", "--timeout", "1m")
		b.CA("drain", "--timeout", "1m")
	})
}

func TestDebugLog(t *testing.T) {
	b := standIn(t)
	b.Set("CA_DEBUG=1", "TOKEN=s3cret")
	b.Ask(up(b, "alpha"), "a private prompt")
	b.Type("alpha", "a private draft")
	b.See("alpha", "a private draft")
	b.Expect(b.Run("ca", "stop", "alpha"), 3)
	host := one(b, "__host")
	b.Until("the host has noted the draft", func() bool {
		return regexp.MustCompile(fmt.Sprintf(`pid %d alpha observed: idle.*a draft is in`, host.PID)).MatchString(b.Read(b.State("debug.log")))
	})
	log := b.Read(b.State("debug.log"))
	contains(t, log, "alpha host: starting, then came up", "alpha gate: Stop", "go ahead false", alphaID)
	equal(t, "private text", strings.Contains(log+b.Read(b.State("run/alpha.view")), "private") || strings.Contains(log, "s3cret"), false)

	// Errors that a host swallows are written even without it.
	quiet := b.With("CA_DEBUG=0")
	quiet.CA("up", "beta")
	b.Must(os.Rename(b.Home+"/.copilot/agents", b.Home+"/away"))
	b.Write(b.Home+"/.copilot/agents", "")
	b.Enter("beta", "/new")
	b.Until("the error is written", func() bool { return strings.Contains(b.Read(b.State("debug.log")), "beta error writing the pin") })
	equal(t, "notes on beta", strings.Contains(b.Read(b.State("debug.log")), "beta observed"), false)
}

func TestListingAShellPaneAgainCapturesOnlyWhatHasChanged(t *testing.T) {
	b := standIn(t)
	b.Adoptee("alpha", "EDITOR=cat copilot")
	b.Until("a listing captures nothing", func() bool {
		watched, hasCaptured, goOn := b.HoldAfterLook(1)
		goOn()
		return watched.Agents()["alpha"].State == "idle" && !hasCaptured()
	})
	// Only the screen tells of an editor.
	b.Keys("alpha", "C-g")
	b.Await("alpha", "unknown")
}
