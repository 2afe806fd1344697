package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

func (b bed) lastPrompt(agent string) (text string) {
	for line := range strings.Lines(b.CA("log", agent, "-n", "2", "--json")) {
		if said := testbed.Decode[struct{ Role, Text string }](b.Bed, line); said.Role == "user" {
			text = said.Text
		}
	}
	return text
}

func TestTextStaysText(t *testing.T) {
	each(t, func(b bed) {
		b.ca(0, "up alpha")
		a := b.Agents()["alpha"]
		b.Write(a.Workspace+"/notes.txt", "notes")
		touch := "touch " + b.Root + "/ran"
		for _, text := range []string{
			"!" + touch, "\u200b!" + touch, "/clear", " /exit", "\u200b/clear", "exit", "# a heading", "?", `ends with \`, "look at @notes.tx", "use $sk",
			"it's \"$(" + touch + ")\"; \x1b[201~\r!" + touch, "one\ntwo\n\nthree\nfour\n/clear", strings.Repeat("a long line ", 200), strings.Repeat("0123456789 abcdefgh\n", 300),
		} {
			b.Expect(b.Start(text, "ca", "send", "alpha", "-", "--wait").Wait(), 0, "echo: ")
			// A program may get a mark before the text, and may change white space.
			letters := func(s string) string {
				return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }), "")
			}
			if got := b.lastPrompt("alpha"); !strings.HasSuffix(letters(got), letters(text)) || len(got) > len(text)+8 {
				b.t.Fatalf("sent %.200q, and the log has %.200q", text, got)
			}
		}
		now := b.Agents()["alpha"]
		equal(b, "session and pid", fmt.Sprint(now.Session, now.PID), fmt.Sprint(a.Session, a.PID))
		equal(b, "a command ran", b.exists(b.Root+"/ran"), false)
		equal(b, "marked as pasted, which the model is wary of", strings.Contains(b.Read(b.transcriptOf(a.Session)), "<pasted_content id"), false)

		b.ca(0, "send alpha --command "+b.fresh[0])
		b.remembers("alpha")

		b.record("idle")
		b.Type("alpha", "my draft")
		b.See("alpha", "my draft")
		b.record("draft")
		b.ca(3, "stop alpha", "a draft")
		if b.stashes {
			b.ca(0, "send alpha beside --wait", "echo: beside\n")
		} else {
			b.ca(5, "send alpha beside --timeout 2s", "a draft")
		}
		b.See("alpha", "my draft")
		b.ca(3, "sleep alpha", "a draft")
	})
}

func TestNoWorkIsLost(t *testing.T) {
	each(t, func(b bed) {
		b.Config("allow_all = true\n[hooks]\non_idle = 'echo $CA_REASON >>~/idle'\n")
		hookTold := func(want string) {
			b.t.Helper()
			b.Until("on_idle has been told "+want, func() bool { return strings.HasSuffix(b.Read(b.Home+"/idle"), want+"\n") })
		}
		b.ca(0, "up alpha")
		b.ca(0, "send alpha '[gate one]'")
		equal(b, "state", b.Agents()["alpha"].State, "working")
		b.ca(3, "stop alpha", "a turn is under way")
		queued := b.Start("", "ca", "send", "alpha", "queued", "--wait")
		b.Model.Open("one")
		b.Expect(queued.Wait(), 0, "echo: queued")
		hookTold("done")

		b.ca(0, "send alpha '[gate two]'")
		b.ca(0, "send alpha steer --now")
		b.record("pending")
		b.Model.Open("two")
		b.await("alpha", "it has been steered", func(a testbed.Agent) bool { return a.State == "idle" && a.LastReply == "echo: steer" })

		// Before any output, Claude writes no record of this, and puts the prompt back in its box.
		b.ca(0, "send alpha '[gate never]'")
		b.ca(0, "interrupt alpha", "interrupted")
		hookTold("interrupted")
		b.ca(0, "drain --dry-run", "nothing")
		b.ca(1, "send alpha '[fail]' --wait", "the model refused")
		hookTold("error")

		b.ca(0, "send alpha '[bg until test -e ~/go; do sleep 0.1; done]' --wait")
		b.ca(3, "restart alpha", "a background shell")
		b.ca(0, "send alpha meanwhile --wait", "echo: meanwhile")
		b.Write(b.Home+"/go", "")
		b.Await("alpha", "idle")

		b.ca(0, "send alpha '[delegate helper]'")
		b.await("alpha", "only its subagent works", func(a testbed.Agent) bool { return a.Reason == "subagent" })
		b.ca(3, "sleep alpha", "a subagent")
		b.Model.Open("helper")
		b.ca(0, "drain", "drained")
		b.recordTranscript(b.Agents()["alpha"].Pin)
		equal(b, "processes", len(b.working()), 0)
	})
}

func TestNothingIsApprovedUnasked(t *testing.T) {
	each(t, func(b bed) {
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
		b.Config("[hooks]\non_waiting = 'echo $CA_REASON $CA_REQUEST >>~/waiting'\n")
		// It is outside the folders that any of them trusts.
		b.Expect(b.Run("git", "init", b.Root+"/repo"), 0)
		b.ca(0, "up alpha --dir "+b.Root+"/repo -- "+strings.Join(b.asking, " "), "folder trust")
		b.record("folder trust")
		b.ca(5, "send alpha yes --timeout 2s", "folder trust")
		b.ca(0, "answer alpha yes")
		b.Await("alpha", "idle")

		asks := func(prompt, kind string) testbed.Request {
			b.t.Helper()
			b.CA("send", "alpha", prompt)
			defer b.record(kind)
			return b.await("alpha", "it asks", func(a testbed.Agent) bool { return a.Request.Kind == kind && a.Request.Answerable }).Request
		}
		ran := b.Home + "/ran"
		request := asks("[risky touch "+ran+"]", "approval")
		if !strings.Contains(request.Text, "touch "+ran) {
			b.t.Fatalf("the request lacks its command: %+v", request)
		}
		b.Until("on_waiting has its id", func() bool { return strings.Contains(b.Read(b.Home+"/waiting"), "approval "+request.ID) })
		b.ca(5, "send alpha 'y 1' --timeout 2s", "approval")
		b.ca(5, "send alpha y --now --timeout 1s", "approval")
		b.ca(3, "stop alpha", "approval")
		b.ca(0, "answer alpha no")
		b.Await("alpha", "idle")
		equal(b, "it ran unapproved", b.exists(ran), false)

		// The same words are another request, and yes is for this one alone.
		for range 2 {
			again := asks("[risky touch "+ran+"]", "approval")
			b.ca(1, "answer alpha yes --request "+request.ID, "no longer")
			b.ca(0, "answer alpha yes --request "+again.ID)
			b.Await("alpha", "idle")
			b.Must(os.Remove(ran))
		}

		b.ca(0, "send alpha --command "+b.planMode)
		asks("[ask Which colour?]", "question")
		b.ca(0, "answer alpha --text 'sea green'")
		b.await("alpha", "it has the answer", func(a testbed.Agent) bool { return a.State == "idle" && strings.Contains(a.LastReply, "sea green") })
		asks("[ask Which colour?]", "question")
		b.ca(0, "interrupt alpha")
		asks(b.plan, "plan approval")
		b.ca(0, "answer alpha no")
		b.Await("alpha", "idle")
	})
}

func TestTrustCanBeAnsweredInAWorktree(t *testing.T) {
	each(t, func(b bed) {
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
		repo := b.Root + "/repo"
		b.Expect(b.Run("git", "init", repo), 0)
		b.Expect(b.Run("git", "-C", repo, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "first"), 0)
		b.ca(0, "up alpha --worktree --dir "+repo, "folder trust")
		b.ca(0, "answer alpha yes")
		b.Await("alpha", "idle")
	})
}
