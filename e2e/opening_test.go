package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// Which session a launch opens, and what it says of that.

func TestLaunchSaysWhatItOpens(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Expect(b.Run("ca", "up", "alpha"), 0, "alpha: new session in ~/copilot-workspace/agent-alpha")
		b.Ask("alpha", "Fix the login page")
		b.CA("stop", "alpha")

		// A reboot leaves a lock, whose pid is soon another program's.
		bystander := b.Start("", "sleep", "600").Cmd.Process.Pid
		b.Write(fmt.Sprintf("%s/inuse.%d.lock", b.Session(alphaID), bystander), fmt.Sprintln(bystander))
		b.Expect(b.Run("ca", "up", "alpha"), 0, `alpha: resuming "`, "Fix the login page", " ago", "(its pin)", ", ready")
		equal(t, "history", b.Ask("alpha", "[history]"), "history: Fix the login page\n")
		alive(t, one(b, "sleep 600"))
		b.CA("stop", "alpha")
		b.CA("forget", "alpha")

		// Plain copilot opens a session of its own, and that is now the newest.
		pane := b.Shell("plain", b.Workspace("alpha"))
		b.Line(pane, "copilot --session-id="+id(1))
		b.See(pane, "/ commands")
		b.Until("it has a folder", func() bool { return exists(b.Session(id(1)) + "/workspace.yaml") })
		killServer(b)
		b.Expect(b.Run("ca", "up", "alpha"), 0, alphaID, "resuming", "(the workspace's latest session)")
		contains(t, b.CA("sessions", "alpha"), "never prompted")
	})
}

func TestRankingNeverOpensAnothersConversation(t *testing.T) {
	b := standIn(t)
	repo, payroll := b.Home+"/repo", b.Home+"/payroll"
	b.Write(repo+"/.git/HEAD", "")
	equal(t, "told of sharing", strings.Contains(b.Expect(b.Run("ca", "up", "web", "--dir", repo), 0).Err, "shares"), false)
	b.Ask("web", "first")
	first := b.Pin("web")
	slashNew(b, "web")
	b.Ask("web", "second")
	b.CA("stop", "web")
	// The journal is rotated in time.
	b.Must(os.Remove(b.State("journal.jsonl")))
	b.Expect(b.Run("ca", "up", "api", "--dir", repo), 0, "api: new session", "shares the working tree ~/repo with web")
	b.Expect(b.Run("ca", "up", "docs", "--dir", repo+"/docs"), 0, "shares the working tree ~/repo with api, web")
	contains(t, squeeze(b.CA("sessions", "api")), "once web's", "pinned by web")

	b.CA("forget", "web")
	b.Expect(b.Run("ca", "up", "web", "--dir", payroll), 0, "web: new session in ~/payroll")
	equal(t, "on the derived id", b.Pin("web") == first, false)
}

func TestFreshAndSessionChooseOutright(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	b.Expect(b.Run("ca", "up", "alpha", "--fresh"), 3, "ca new alpha")
	b.Expect(b.Run("ca", "alpha", "--session", alphaID[:6]), 0, "already running")
	b.Expect(b.Run("ca", "up", "beta", "--session", alphaID), 4, "alpha's pin")
	b.CA("stop", "alpha")

	b.Write(b.PinPath("alpha"), "a bad pin\n")
	b.Expect(b.Run("ca", "attach", "alpha", "--fresh"), 0, "new session", "(--fresh)")
	b.Ask("alpha", "second")
	equal(t, "prompts", b.Events(b.Pin("alpha"), "user.message"), []string{"second"})
	b.Expect(b.Run("ca", "up", "alpha", "--session", alphaID), 3, "ca stop alpha")
	b.CA("stop", "alpha")
	b.Expect(b.Run("ca", "up", "alpha", "--session", strings.ToUpper(alphaID[:6])), 0, "resuming", "(--session)")
	equal(t, "history", b.Ask("alpha", "[history]"), "history: first\n")
	equal(t, "pin", b.Pin("alpha"), alphaID)
}

func TestAgentReplacesItself(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("up", "alpha")
		replaced := func(old int) {
			t.Helper()
			var a testbed.Agent
			b.Until("it is replaced", func() bool { a = b.Agents()["alpha"]; return a.State == "idle" && a.PID != old })
			equal(t, "the pin once it is idle", a.Pin, a.Session)
			b.Until("the helper is gone", func() bool { return len(b.Find("__scheduled")) == 0 })
		}
		old := only(b).PID
		send := b.Start("", "ca", "send", "alpha", "[run ca new alpha; until test -e ~/go; do sleep 0.1; done; echo finished]", "--wait")
		b.Until("it is scheduled", func() bool {
			return strings.Contains(b.CA("status", "alpha"), "`ca new` takes effect when its turn ends")
		})
		equal(t, "pin", b.Pin("alpha"), alphaID)
		b.Write(b.Home+"/go", "")
		b.Expect(send.Wait(), 0, "alpha: scheduled", "finished")
		replaced(old)
		fresh := b.Pin("alpha")
		equal(t, "still on the old session", fresh == alphaID, false)

		old = only(b).PID
		b.CA("send", "alpha", "[run ca restart alpha --force -- --add-dir /tmp; sleep 333]")
		replaced(old)
		equal(t, "session", b.Shown(only(b)), fresh)
		contains(t, strings.Join(only(b).Argv, " "), "--add-dir /tmp")
		equal(t, "crashes", len(journal(b, "crash")), 0)
	})
}

func TestScheduledRenewalSparesWorkAndLapses(t *testing.T) {
	b := standIn(t)
	b.CA("send", up(b, "alpha"), "[bg sleep 444]")
	shell := one(b, "sleep 444")
	contains(t, b.Ask("alpha", "[run ca restart alpha; ca new alpha]"), "background shell")
	b.Until("the later request has taken over", func() bool { return len(b.Find("__scheduled")) == 1 })
	contains(t, b.CA("status", "alpha"), "`ca new` takes effect")
	alive(t, shell)
	b.CA("stop", "alpha", "--force")
	b.Until("the helper has given up", func() bool { return strings.Contains(b.CA("events"), "`ca new` was given up") })
	equal(t, "state and pin", []string{b.Agents()["alpha"].State, b.Pin("alpha")}, []string{"stopped", alphaID})
}

func TestAfterARebootItIsClearWhoShouldRun(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "beta", "off")
	b.CA("stop", "off")
	killServer(b)
	r := b.Expect(b.Run("ca", "ls"), 0, "2 should be running: run `ca resume`")
	equal(t, "marked", strings.Count(r.Out, "stopped (needs resume)"), 2)
	equal(t, "summary", b.CA("ls", "--summary"), "2 down (ca resume), 1 stopped\n")
	contains(t, b.CA("ls", "--json", "alpha"), `"state":"stopped"`, `"reason":"needs resume"`)
	equal(t, "findings", kinds(doctor(b, 0)), []string{"alpha down reported", "beta down reported"})
	contains(t, b.CA("doctor"), "`ca resume`")
}
