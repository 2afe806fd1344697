package e2e

import (
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

type said struct{ Agent, Session, Role, Text string }

// spoken returns each JSON line's role and text.
func spoken(b *bed, output string) (all []string) {
	for line := range strings.Lines(output) {
		if strings.HasSuffix(line, "\n") {
			s := testbed.Decode[said](b, line)
			all = append(all, strings.TrimSpace(s.Agent+" "+s.Role+": "+s.Text))
		}
	}
	return all
}

func TestLogAndSearch(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		const prompt = "Say \"Café\"\nC:\\dir <b>"
		b.Ask(up(b, "alpha"), prompt)
		follower := b.Start("", "ca", "log", "alpha", "-f", "-n", "1", "--json")
		b.Until("it follows", func() bool { return follower.Output() != "" })
		b.CA("send", "alpha", "--command", "/new")
		b.Ask("alpha", `[run printf 'wo%s\033c' rds]`)
		b.Until("it has followed into the new session", func() bool { return strings.Contains(follower.Output(), "tool said") })
		equal(t, "messages followed", strings.Count(follower.Output(), `"role"`), 3)
		b.CA("stop", "alpha")

		equal(t, "the old session", spoken(b, b.CA("log", "alpha", "--session", alphaID[:6], "--json")), []string{"user: " + prompt, "assistant: echo: " + prompt})
		equal(t, "messages", len(spoken(b, b.CA("log", "alpha", "--json"))), 2)
		equal(t, "with tools", len(spoken(b, b.CA("log", "alpha", "--json", "--tools", "--since", "1h"))), 4)
		equal(t, "in the future", b.CA("log", "alpha", "--since", "2999-01-01"), "")
		equal(t, "escapes", strings.Contains(b.CA("log", "alpha", "--tools")+b.CA("search", "words", "--tools")+b.CA("ls")+b.CA("status", "alpha"), "\x1b"), false)

		search := func(args ...string) []string {
			return spoken(b, b.CA(append([]string{"search", "--json"}, args...)...))
		}
		equal(t, "matches", search("\"CAFE\u0301\"\nc:\\DIR <B>"), []string{"alpha user: " + prompt, "alpha assistant: echo: " + prompt})
		equal(t, "by pattern", len(search("-E", `^c:.d(i|o)r`, "alpha")), 2)
		equal(t, "in tools too", len(search("words", "--tools"))-len(search("words")), 1)
		for _, unsaid := range []string{"timestamp", "user.message", "current_datetime", "GitHub Copilot", `\"`} {
			equal(t, unsaid, search(unsaid, "--tools"), nil)
		}
		equal(t, "state", b.Agents()["alpha"].State, "stopped")
	})
}

func TestSearchKnowsWhoseASessionIs(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "api"), "mine")
	b.Ask(up(b, "web", "--dir", b.Workspace("api")), "mine")
	pastSession(b, id(1), b.Workspace("api"), 0, "2026-01-01T00:00:00Z")
	pastSession(b, id(2), "/elsewhere", 0, "2026-01-01T00:00:00Z")
	equal(t, "matches", spoken(b, b.CA("search", "--json", "-E", "^mine|earlier")), []string{"api user: earlier", "api user: mine", "web user: mine"})
	equal(t, "lately", len(spoken(b, b.CA("search", "--json", "-E", "^mine|earlier", "api", "--since", "1h"))), 1)
	b.Expect(b.Run("ca", "search", "rate", "limit"), 2, "in quotes")
	b.Expect(b.Run("ca", "search", "-E", "a("), 2, "missing closing )")
	b.Expect(b.Run("ca", "search", ""), 2, "no text")
}

func TestAnAgentKeepsANameThatBecameACommand(t *testing.T) {
	b := standIn(t)
	b.Expect(b.Run("ca", "log"), 2, "usage")
	b.CA("blog")
	b.CA("up", "log", "search")
	contains(t, b.CA("log"), "log: already running")
	contains(t, b.CA("--tmux-socket", "default", "search", "--", "--model", "m"), "search: already running")
	b.Ask("log", "hello")
	equal(t, "the command", b.CA("log", "log", "--reply"), "echo: hello\n")
}
