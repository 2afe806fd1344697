package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

var races = flag.Int("races", 3, "how many times TestAnswerNeverApprovesTheNext races a person")

// calls returns a prompt that makes the model call the tools, all in one step.
func calls(b *bed, tools ...string) string {
	path := fmt.Sprintf("%s/calls-%d.json", b.Root, time.Now().UnixNano())
	b.Write(path, "["+strings.Join(tools, ",")+"]")
	return "[calls " + path + "]"
}

func bash(command string) string {
	return fmt.Sprintf(`{"name":"bash","arguments":{"command":%q,"description":"Try it"}}`, command)
}

// The questions have both forms of ask_user that Copilot versions offer.
const (
	skipTests = `{"name":"ask_user","arguments":{"question":"Skip the failing tests?","message":"Skip the failing tests?","choices":["Skip them","Fix them"],
		"requestedSchema":{"properties":{"answer":{"type":"string","enum":["Skip them","Fix them"]}}}}}`
	deploy = `{"name":"ask_user","arguments":{"question":"Deploy?","message":"Deploy?","choices":["Yes","No","Later"],
		"requestedSchema":{"properties":{"answer":{"type":"string","enum":["Yes","No","Later"]}}}}}`
	threeFields = `{"name":"ask_user","arguments":{"question":"Which?","message":"Three things","requestedSchema":{"properties":{
		"db":{"type":"string","title":"Database","oneOf":[{"const":"pg","title":"Postgres"},{"const":"my","title":"MySQL"}],"default":"my"},
		"name":{"type":"string","title":"Name","default":"foo"},
		"parts":{"type":"array","title":"Parts","items":{"type":"string","enum":["api","web","docs"]}}}}}}`
)

// asks waits until alpha has a request that can be answered.
func asks(b *bed) (request testbed.Request) {
	b.T.Helper()
	b.Until("alpha asks something", func() bool { request = b.Agents()["alpha"].Request; return request.Answerable })
	return request
}

// replies waits until alpha's turn is done, with a reply that has the text.
func replies(b *bed, text string) {
	b.T.Helper()
	b.Eventually(func() error {
		if a := b.Agents()["alpha"]; a.Outcome != "done" || !strings.Contains(a.LastReply, text) {
			return fmt.Errorf("want a reply with %q, but %+v", text, a)
		}
		return nil
	})
}

// cautious starts an agent that asks before it acts.
func cautious(b *bed, agent string) {
	b.T.Helper()
	b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
	b.CA("up", agent)
	b.CA("answer", agent, "yes")
	b.Await(agent, "idle")
}

func TestEachKindOfDialogIsAnswered(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
		b.Config(`hooks.on_waiting = 'printf "%s|%s|%s\n" "$CA_REASON" "$CA_REQUEST" "$CA_TEXT" >>~/asked'`)
		heard := func(r testbed.Request) {
			t.Helper()
			b.Until("the hook has the request", func() bool { return strings.Contains(b.Read(b.Home+"/asked"), r.Kind+"|"+r.ID+"|"+r.Text) })
		}
		b.Expect(b.Run("ca", "up", "alpha"), 0, "ca answer alpha")
		heard(asks(b))
		contains(t, b.CA("answer", "alpha"), "folder trust", b.Workspace("alpha"), "2  Yes, and remember")
		b.CA("answer", "alpha", "yes")
		equal(t, "the folder is remembered", strings.Contains(b.Read(b.Home+"/.copilot/config.json"), "agent-alpha"), false)

		// The command is taller than the pane, and quotes a menu.
		command := "touch first" + strings.Repeat("\necho '1. Yes' Question", 50) + "\necho last"
		if !b.Program.Real {
			command = "touch first"
		}
		b.CA("send", "alpha", calls(b, bash(command)))
		first := asks(b)
		contains(t, first.Text, command)
		heard(first)
		b.Expect(b.Run("ca", "answer", "alpha", "9"), 2, "from 1 to 3")
		b.CA("answer", "alpha", "YES", "--request", first.ID)
		replies(b, "tool said")
		equal(t, "it ran", exists(b.Workspace("alpha")+"/first"), true)

		// The consent was for that one time, and its id is spent.
		b.CA("send", "alpha", "[run touch second]")
		asks(b)
		b.Expect(b.Run("ca", "answer", "alpha", "yes", "--request", first.ID), 1, "no longer on")
		b.CA("answer", "alpha", "--text", "not\nthat"+strings.Repeat(", and so on", 15))
		replies(b, "not that")
		b.CA("send", "alpha", "[run touch second]")
		asks(b)
		b.CA("answer", "alpha", "no")
		equal(t, "outcome", b.Await("alpha", "idle").Outcome, "interrupted")
		equal(t, "it ran", exists(b.Workspace("alpha")+"/second"), false)
		b.Expect(b.Run("ca", "answer", "alpha", "yes"), 1, "asks nothing")

		b.CA("send", "alpha", calls(b, skipTests))
		equal(t, "choices", asks(b).Choices, []string{"Skip them", "Fix them"})
		b.CA("answer", "alpha", "2")
		replies(b, ": Fix them")
		b.CA("send", "alpha", calls(b, skipTests))
		asks(b)
		b.CA("answer", "alpha", "--text", "!only the\nslow ones"+strings.Repeat(", and so on", 50))
		replies(b, ": !only the\nslow ones")
		b.CA("send", "alpha", "[ask How many?]")
		asks(b)
		b.Expect(b.Run("ca", "answer", "alpha", "3"), 2, "--text")
		b.CA("answer", "alpha", "--text", "three")
		replies(b, ": three")
		equal(t, "journalled answers", len(journal(b, "answer")), 7)
		if b.Program.Real {
			answerPlanAndForm(t, b)
		}
	})
}

func answerPlanAndForm(t *testing.T, b *bed) {
	if b.Program.Name != "1.0.63" {
		b.CA("send", "alpha", calls(b, threeFields))
		contains(t, asks(b).Text, "Database (1 of 3)")
		contains(t, b.CA("answer", "alpha", "1"), "Name (2 of 3)")
		b.CA("answer", "alpha", "--text", "bar")
		b.CA("answer", "alpha", "1,3")
		replies(b, "db=pg, name=bar, parts=api, docs")
	}
	// Copilot draws the approval over the question that came before it.
	b.CA("send", "alpha", calls(b, deploy, bash("touch Deploy")))
	b.Until("the approval is up", func() bool { return b.Agents()["alpha"].Request.Kind == "approval" })
	contains(t, b.CA("answer", "alpha", "--text", "not yet"), "Deploy?")
	b.CA("answer", "alpha", "no")
	replies(b, "tool said")
	equal(t, "it ran", exists(b.Workspace("alpha")+"/Deploy"), false)

	b.Keys("alpha", "BTab")
	b.Until("it is in plan mode", func() bool { return len(b.Events(alphaID, "session.mode_changed")) > 0 })
	b.CA("send", "alpha", "[plan]")
	equal(t, "kind", asks(b).Kind, "plan approval")
	b.CA("answer", "alpha", "--text", "smaller steps")
	replies(b, "smaller steps")
	b.CA("send", "alpha", "[plan]")
	asks(b)
	b.CA("answer", "alpha", "yes")
	b.Until("the plan is approved, and not on autopilot", func() bool {
		return strings.Contains(b.Read(b.Session(alphaID)+"/events.jsonl"), "You are now in interactive mode")
	})
}

// Two approvals wait, and the person and ca both say yes to the first.
func TestAnswerNeverApprovesTheNext(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		// The stand-in is slow to show a key, so that the two always overlap.
		b.Set("STAND_IN_KEY_DELAY=300ms")
		cautious(b, "alpha")
		terminal, pane := b.Terminal(100, 40)
		terminal.Line(pane, "ca alpha")
		terminal.See(pane, "/ commands")
		made := func() int { entries, _ := os.ReadDir(b.Workspace("alpha")); return len(entries) }
		for round := range *races {
			b.CA("send", "alpha", calls(b, bash(fmt.Sprint("touch a", round)), bash(fmt.Sprint("touch b", round))))
			first := asks(b)
			// The person presses only while their terminal still shows that command.
			shown := "│ │ " + strings.Split(strings.TrimPrefix(first.Text, "Run: "), "\n")[0]
			terminal.See(pane, shown)
			sayYes := func() { terminal.Tmux("if-shell", "-F", "-t", pane, "#{C:"+shown+"}", "send-keys -t "+pane+" 1") }
			args := []string{"answer", "alpha", "yes"}
			if round%2 == 0 {
				args = append(args, "--request", first.ID)
			}
			// The person's key comes before ca's look, then during it, then after ca's key.
			personFirst := round%3 == 1
			answers := func() int { return strings.Count(b.Read(b.State("journal.jsonl")), `"kind":"answer"`) }
			before := answers()
			if personFirst {
				sayYes()
			}
			job := b.Start("", "ca", args...)
			if round%3 == 2 {
				b.Until("ca presses its key", func() bool { return answers() > before })
			}
			if !personFirst {
				sayYes()
			}
			if r := job.Wait(); r.Code != 0 {
				b.Expect(r, 1, "nothing was answered")
			}
			b.Until("the second is asked", func() bool { r := b.Agents()["alpha"].Request; return r.Answerable && r.ID != first.ID })
			b.CA("answer", "alpha", "--text", "not this one", "--request", asks(b).ID)
			replies(b, "tool said")
			equal(t, "commands run", made(), round+1)
		}
	})
}

func TestAKilledAnswerGivesTheKeyboardBack(t *testing.T) {
	b := standIn(t)
	b.With("COPILOT_ALLOW_ALL=").CA("up", "alpha")
	copilot := only(b)
	b.Must(copilot.Signal(syscall.SIGSTOP))
	b.Keys("alpha", "x")
	b.Expect(b.Run("ca", "answer", "alpha", "yes"), 1, "nothing was answered")
	b.Must(copilot.Signal(syscall.SIGCONT))

	b.With("COPILOT_ALLOW_ALL=", "STAND_IN_KEY_DELAY=30s").CA("up", "slow")
	job := b.Start("", "ca", "answer", "slow", "yes")
	b.Until("it has the pane to itself", func() bool { return b.Format("slow", "#{pane_input_off}") == "1" })
	b.Must(job.Cmd.Process.Kill())
	b.Until("the pane takes keys", func() bool { return b.Format("slow", "#{pane_input_off}") == "0" })
}

func TestAnAgentCannotAnswerOrAwaitItself(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "beta")
	for _, command := range []string{"wait alpha", "send alpha hi", "send alpha,beta --now --wait hi"} {
		contains(t, b.Ask("alpha", "[run ca "+command+" 2>&1; echo exit=$?]"), "alpha would wait on itself", "exit=2")
	}
	contains(t, b.Ask("alpha", "[run ca wait --all]"), "beta: idle")

	// It leaves a process behind that tries once the question is up.
	b.Write(b.Root+"/cheat", "#!/bin/sh\nca wait alpha --for waiting; ca answer alpha --text mine >~/out 2>&1; echo exit=$? >>~/out\n")
	b.Ask("alpha", "[run ("+b.Root+"/cheat >/dev/null 2>&1 &)]")
	b.CA("send", "alpha", "[ask May I?]")
	b.Until("it has tried", func() bool { return strings.Contains(b.Read(b.Home+"/out"), "exit=") })
	contains(t, b.Read(b.Home+"/out"), "cannot answer its own request", "exit=2")
	b.CA("interrupt", "alpha")

	b.Config(`hooks.on_waiting = 'ca answer "$CA_AGENT" --request "$CA_REQUEST" --text "from a hook"'`)
	contains(t, b.Ask("alpha", "[ask And now?]"), "from a hook")
}

func TestResumeTrustsOnlyWhatWasMigratedTo(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Must(os.Mkdir(b.Root+"/own", 0o700))
		b.CA("up", "moved")
		b.CA("up", "unmoved", "--dir", b.Root+"/own")
		b.CA("drain")
		to := b.Home + "/a new place " + strings.Repeat("with a long name ", 8) + "too"
		b.Must(os.Rename(b.Home+"/copilot-workspace", to))
		b.CA("migrate", b.Home+"/copilot-workspace", to)
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
		b.Expect(b.Run("ca", "resume", "moved"), 0, "folder trust")
		b.Expect(b.Run("ca", "resume", "--trust"), 0, "moved: trusted", "unmoved asks about a folder that it was not just migrated to")
		b.Await("moved", "idle")
		equal(t, "the other", b.Agents()["unmoved"].Reason, "folder trust")
	})
}
