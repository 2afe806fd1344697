package conformance

import (
	"os"
	"strings"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

func TestClaudeStaysInItsPaneAndItsTranscriptsExpire(t *testing.T) {
	each(t, func(b bed) {
		b.ca(0, "up alpha")
		b.Ask("alpha", "first")
		a := b.Agents()["alpha"]
		// By default this key moves the conversation into a daemon, under another id.
		b.Keys("alpha", "Left")
		b.remembers("alpha", "first")
		equal(b, "session", b.Agents()["alpha"].Session, a.Session)
		equal(b, "daemons", len(b.Find("daemon run")), 0)

		b.ca(0, `send alpha '[tool CronCreate {"cron":"0 0 1 1 *","prompt":"later","recurring":true}]' --wait`)
		b.ca(3, "sleep alpha", "1 schedule")
		b.ca(0, "stop alpha")
		b.ca(1, "repair alpha", "cannot repair Claude Code's sessions")

		old := time.Now().AddDate(0, 0, -25)
		b.Must(os.Chtimes(b.transcriptOf(a.Session), old, old))
		b.ca(0, "doctor", "expiring", old.AddDate(0, 0, 30).Format(time.DateOnly), "cleanupPeriodDays")
		b.Write(b.Home+"/.claude/settings.json", "\ufeff{\"cleanupPeriodDays\": 365}\r\n")
		b.ca(0, "doctor --json", `"findings":[]`)
		b.Must(os.Remove(b.transcriptOf(a.Session)))
		b.ca(3, "doctor", "pin-invalid")
		b.ca(1, "send alpha hello", "would start blank")
	}, "claude")
}

func TestCodexsDaemonIsABystander(t *testing.T) {
	each(t, func(b bed) {
		b.Config("allow_all = true\nworkspace_base = '~/w'\n")
		pane := b.Shell("alpha", b.Home+"/w/agent-alpha")
		b.Line(pane, "codex")
		b.Until("the daemon runs", func() bool { return len(b.Find("app-server --listen")) > 0 })
		b.Await("alpha", "idle")
		daemon := b.Find("app-server --listen")[0]

		// Nothing ties that pane to a session.
		b.ca(0, "doctor --fix", "cannot tell")
		b.ca(3, "stop alpha", "unclear which session")
		b.ca(5, "send alpha hello --timeout 1s", "unclear which session")
		a := b.Agents()["alpha"]
		equal(b, "session and pin", a.Session+a.Pin, "")

		// In the daemon, its tools would have the first agent's environment.
		b.ca(0, "up beta")
		b.ca(0, "send beta '[run echo I am $CA_AGENT]' --wait", "I am beta")
		b.ca(0, "stop --all --force")
		b.ca(0, "doctor --fix")
		equal(b, "the daemon lives", daemon.Alive(), true)
	}, "codex")
}

func TestClaudesDaemonIsABystander(t *testing.T) {
	each(t, func(b bed) {
		b.Config("allow_all = true\nworkspace_base = '~/w'\n")
		pane := b.Shell("alpha", b.Home+"/w/agent-alpha")
		b.Line(pane, "claude")
		old := b.await("alpha", "it is seen", func(a testbed.Agent) bool { return a.State == "idle" && a.Session != "" }).Session
		b.Ask("alpha", "first")
		b.enter(pane, "/background")
		b.Until("the transcript says where it went", func() bool { return strings.Contains(b.Read(b.transcriptOf(old)), `"continued-in"`) })
		b.Await("alpha", "stopped")
		daemon := b.Find("daemon run")[0]
		b.ca(1, "up alpha", "has gone on as session")
		b.Run("ca", "doctor", "--fix")
		equal(b, "the daemon lives", daemon.Alive(), true)
		b.ca(0, "up alpha --session "+old)
		b.remembers("alpha", "first")
		b.ca(0, "restart alpha")
	}, "claude")
}

func TestCodexKeepsNeitherFullAccessNorASideChat(t *testing.T) {
	each(t, func(b bed) {
		outside := b.Root + "/outside"
		b.ca(0, "up alpha")
		b.Ask("alpha", "first")
		main := b.Agents()["alpha"].Session

		b.Tmux("resize-window", "-t", "=alpha:", "-x", "80", "-y", "30")
		b.enter("alpha", "/btw aside")
		b.See("alpha", "echo: aside")
		a := b.await("alpha", "it is aside", func(a testbed.Agent) bool { return a.Reason == "in a side chat" })
		equal(b, "session and pin", a.Session+a.Pin, main+main)
		b.ca(5, "send alpha hello --timeout 1s", "in a side chat")
		b.ca(3, "stop alpha", "a side chat is open")

		b.Config("")
		b.ca(0, "restart alpha --force", main)
		b.remembers("alpha", "first")
		b.ca(0, "send alpha '[risky touch "+outside+"]'")
		equal(b, "what it waits at", b.Await("alpha", "waiting").Reason, "approval")
		equal(b, "whether it ran", b.exists(outside), false)
	}, "codex")
}
