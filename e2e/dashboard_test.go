package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestDashboard(t *testing.T) {
	b := standIn(t)
	screen, pane := b.Terminal(80, 24)
	screen.Line(pane, "ca; echo left=$?")
	screen.See(pane, "No agents yet", "ca <name>")
	screen.Keys(pane, "n")
	screen.See(pane, "new agent:")
	b.Must(os.MkdirAll(b.Home+"/my project/.git", 0o700))
	b.Write(b.Home+"/my project/.git/HEAD", "ref: refs/heads/fix/login\n")
	screen.Line(pane, "alpha ~/my project")
	screen.See(pane, "[alpha]", "/ commands")
	screen.Keys(pane, "C-b", "d")
	screen.See(pane, "> alpha idle", "── alpha: idle · fix/login · ~/my project", "No conversation yet")
	screen.Keys(pane, "v")
	screen.See(pane, "/ commands")
	screen.Keys(pane, "v")

	screen.Keys(pane, "s")
	screen.See(pane, "to alpha:")
	screen.Line(pane, "quick question")
	screen.See(pane, "sent to alpha", "echo: quick question")

	drift(b, "drifted", id(1), "")
	b.With("COPILOT_ALLOW_ALL=").CA("up", "needy")
	shown := screen.See(pane, "1 waiting (needy)", "[pin-missing]", "> alpha")
	equal(t, "the first row", strings.Fields(strings.Split(shown, "\n")[2])[1], "needy")
	screen.Keys(pane, "j")
	screen.See(pane, "> drifted", "stacked pid")
	screen.Keys(pane, "f")
	screen.See(pane, "drifted: fixed")
	equal(t, "Copilots", len(b.Copilots()), 3)

	screen.Tmux("resize-window", "-t", pane, "-x", "45", "-y", "20")
	screen.Keys(pane, "?")
	screen.See(pane, "filter by name, state or folder")
	screen.Keys(pane, "Space", "/")
	screen.Line(pane, "agent-need")
	b.Until("only one agent shows", func() bool {
		s := screen.Screen(pane)
		return strings.Contains(s, "> needy") && !strings.Contains(s, "alpha") && strings.Contains(s, "q quit")
	})
	screen.See(pane, "Trust the files in", "1  Yes")
	screen.Keys(pane, "x")
	screen.See(pane, "Stop needy?")
	screen.Keys(pane, "y")
	screen.See(pane, "anyway?")
	equal(t, "state", b.Agents()["needy"].State, "waiting")
	screen.Keys(pane, "y")
	screen.See(pane, "> needy", "needy: stopped")
	screen.Keys(pane, "u")
	screen.See(pane, "needy: started")
	screen.Keys(pane, "q")
	screen.See(pane, "left=0")
}

func TestDashboardInAPopup(t *testing.T) {
	b := standIn(t)
	if strings.HasPrefix(b.Tmux("-V"), "tmux 3.1") {
		t.Skip("popups came with tmux 3.2")
	}
	b.CA("up", "alpha", "beta")
	screen, pane := b.Terminal(100, 30)
	screen.Line(pane, "ca beta")
	screen.See(pane, "[beta]")
	b.Tmux("bind-key", "a", "display-popup", "-E", b.Root+"/bin/ca")
	screen.Keys(pane, "C-b", "a")
	screen.See(pane, "> alpha")
	screen.Keys(pane, "Enter")
	b.Until("the popup has given way to the agent", func() bool {
		s := screen.Screen(pane)
		return strings.Contains(s, "[alpha]") && !strings.Contains(s, "AGENT")
	})
}

func TestDashboardKeysDoNotWaitForTmux(t *testing.T) {
	b := standIn(t)
	b.Write(b.Root+"/hanging/tmux", "#!/bin/sh\nexec sleep 60\n")
	screen, pane := b.Terminal(80, 24)
	screen.Line(pane, "PATH="+b.Root+"/hanging:$PATH ca")
	screen.See(pane, "? help")
	screen.Keys(pane, "?")
	// The header stays bare until the first refresh is back.
	equal(t, "header", strings.TrimSpace(strings.Split(screen.See(pane, "this help"), "\n")[0]), "ca")
}

func TestDashboardTakesALineTypedBeforeItOpens(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "beta")
	screen, pane := b.Terminal(80, 24)
	screen.Line(pane, "echo held=$?; until [ -e ~/open ]; do sleep 0.05; done; ca")
	screen.See(pane, "held=0")
	screen.Line(pane, "/beta")
	screen.Type(pane, "j")
	screen.See(pane, "/beta\nj")
	b.Write(b.Home+"/open", "")
	b.Until("the filter is accepted", func() bool {
		s := screen.Screen(pane)
		return strings.Contains(s, "> beta") && !strings.Contains(s, "enter accept")
	})
}

// One agent asks, one has failed and two are done. Nothing attaches.
func TestDashboardClearsAFleetFromAPhone(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("up", "api", "docs", "quota", "tests")
		b.CA("send", "api,docs", "the \x1b]0;title\x07work")
		b.CA("send", "quota", "[fail]")
		b.CA("send", "tests", calls(b, skipTests))
		b.Until("all have come to rest", func() bool { return b.CA("ls", "--summary") == "1 waiting (tests), 1 failed (quota), 2 unread\n" })
		phone, pane := b.Terminal(45, 22)
		phone.Line(pane, "ca")
		rows := strings.Split(phone.See(pane, "1 waiting, 1 failed, 2 unread", "Skip the failing tests?", "2  Fix them"), "\n")[2:6]
		for i, want := range []string{"> tests waiting Skip the failing", "• quota failed", "• api unread echo: the ␛]0;title", "• docs unread echo"} {
			contains(t, squeeze(rows[i]), want)
		}
		// A digit is not taken sooner than a person could have read a new request.
		time.Sleep(time.Second)
		phone.Keys(pane, "2")
		phone.See(pane, "answered tests: Fix them", "tool said")
		for _, next := range [][2]string{{"quota", "the model refused"}, {"api", "echo: the"}, {"docs", "echo: the"}} {
			phone.Keys(pane, "Tab")
			phone.See(pane, "── "+next[0], next[1])
			b.Until(next[0]+" is read", func() bool { return !b.Agents()[next[0]].Unread })
		}
		phone.Keys(pane, "/")
		phone.Line(pane, "quota")
		phone.See(pane, "> quota")
		phone.Keys(pane, "s")
		phone.Line(pane, "try again")
		phone.See(pane, "echo: try again")
		phone.Keys(pane, "Escape")
		phone.See(pane, "docs")
		b.Until("nothing needs the user", func() bool {
			phone.Keys(pane, "Tab")
			time.Sleep(time.Second)
			return b.CA("ls", "--summary") == "4 idle\n"
		})
		equal(t, "visits", b.Tmux("list-sessions", "-F", "#{?session_last_attached,attached,}"), "")
	})
}

func TestDashboardSends(t *testing.T) {
	b := standIn(t)
	turn(b, up(b, "alpha"), "one")
	screen, pane := b.Terminal(80, 24)
	screen.Line(pane, "ca")
	screen.See(pane, "> alpha")
	write := func(title, text string) {
		screen.Keys(pane, "s")
		screen.See(pane, title)
		screen.Type(pane, "\x1b[200~"+text+"\x1b[201~")
		screen.Keys(pane, "Enter")
	}
	write("to alpha:", "first line\rsecond line")
	screen.See(pane, "[sending]", "pending (c cancels): first line · second line")
	screen.Keys(pane, "c")
	screen.See(pane, "was cancelled (s has the text)")

	// A send that waits goes on while the user is attached, and lets others through.
	write("second line", "")
	screen.See(pane, "[sending]")
	screen.Keys(pane, "Enter")
	screen.See(pane, "[alpha]")
	other := b.Start("", "ca", "send", "alpha", "other", "--wait")
	b.Until("both have long been waiting", func() bool { return strings.Contains(other.Output(), "holds the lock") })
	time.Sleep(3 * time.Second)
	b.Model.Open("one")
	b.Expect(other.Wait(), 0)
	equal(t, "prompts", squeeze(fmt.Sprintf("%q", b.Events(alphaID, "user.message"))), `["[gate one]" "first line\nsecond line" "other"]`)
	screen.Keys(pane, "C-b", "d")

	b.CA("send", "alpha", "[ask Which one?]")
	screen.See(pane, "Answer in your own words")
	write("answer alpha:", "that one")
	replies(b, "that one")

	turn(b, "alpha", "two")
	screen.See(pane, "alpha: working")
	write("to alpha:", "too late")
	screen.See(pane, "[sending]")
	b.CA("stop", "alpha", "--force")
	screen.See(pane, "nothing was sent: alpha is stopped")
	equal(t, "Copilots", len(b.Copilots()), 0)
}
