package e2e

import (
	"strings"
	"testing"
)

func TestResultThatCannotBeWritten(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	// Writing to a file that is open for reading fails on any system.
	for _, command := range []string{"send alpha hi --wait", "events", "events -f", "ls", "ls --json", "status alpha", "doctor", "--help", "completion bash"} {
		r := b.Expect(b.Run("sh", "-c", "ca "+command+" 1</dev/null"), 1, "cannot write the result")
		equal(t, "messages", strings.Count(r.Err, "\n"), 1)
	}
	for _, command := range []string{"ls", "events -f", "doctor --every 1s", "drain"} {
		closedPipe := `{ until [ -e ~/closed ]; do sleep 0.01; done; rm ~/closed; ca ` + command + `; echo exit=$? >&2; } | { exec <&-; touch ~/closed; }`
		equal(t, command, b.Run("sh", "-c", closedPipe).Err, "exit=0\n")
	}
	equal(t, "state", b.Agents()["alpha"].State, "drained")
}

func TestAgentMayBeNamedLikeAHabit(t *testing.T) {
	b := standIn(t)
	b.CA("attach", "logs")
	b.Expect(b.Run("ca", "logs"), 0, "already running")
	b.Expect(b.Run("ca", "logs", "--bad"), 2, "unknown flag")
}

func TestSendThatSeemsToNameTwoAgents(t *testing.T) {
	b := standIn(t)
	b.CA("up", "api", "web")
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "ca send api web 'git pull'; echo exit=$?")
	terminal.See(pane, `Send "web git pull" to api? [y/N]`)
	terminal.Line(pane, "")
	terminal.See(pane, "nothing was sent", "exit=2")
	b.Expect(b.Run("ca", "send", "api", "web", "git pull", "--wait"), 0, "web is an agent too")
	equal(t, "warning", b.Run("ca", "send", "api", "web is down", "--wait").Err+b.Run("ca", "send", "api", "web", "--wait").Err, "")
	equal(t, "prompts", b.Events(b.Pin("api"), "user.message"), []string{"web git pull", "web is down", "web"})
}

func TestListingsOnAPhone(t *testing.T) {
	b := standIn(t)
	long := strings.Repeat("long-name-", 5)
	b.CA("up", "api", "web", long)
	b.CA("send", "web", "[bg sleep 222]")
	one(b, "sleep 222")
	b.Until("its turn is over", func() bool { return strings.Contains(b.CA("ls"), "background shell") })
	terminal, pane := b.Terminal(45, 20)
	for command, rows := range map[string]int{"ls": 5, "ls api web": 4} {
		terminal.Line(pane, "clear; ca "+command+"; echo exit=$?")
		b.Until("it is listed, a line each and one for the total", func() bool {
			before, _, done := strings.Cut(terminal.Screen(pane), "exit=0")
			return done && strings.Count(before, "\n") == rows && strings.Contains(before, "working (back")
		})
	}
	contains(t, b.With("COLUMNS=45").CA("ls"), long, "MEMORY", "FOLDER")

	for _, command := range [][]string{{"drain", "--force"}, {"resume"}} {
		r := b.Expect(b.Run("ca", command...), 0)
		equal(t, "lines about api in "+r.String(), strings.Count("\n"+r.Out+r.Err, "\napi"), 1)
		equal(t, "lines", strings.Count(r.Out+r.Err, "\n"), 3)
	}
}

func TestSessionIDsAreCompleted(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	pastSession(b, id(1), "/elsewhere", 0, "2026-01-01T00:00:00Z")
	offers := func(args ...string) (ids []string) {
		for line := range strings.Lines(b.CA(append([]string{"__complete"}, args...)...)) {
			if line[0] != ':' {
				ids = append(ids, strings.Fields(line)[0])
			}
		}
		return ids
	}
	equal(t, "pin", offers("pin", "alpha", ""), []string{alphaID})
	equal(t, "pin of another folder's", offers("pin", "alpha", "0"), []string{id(1)})
	equal(t, "who", offers("who", ""), []string{alphaID, id(1)})
	equal(t, "--session", offers("up", "alpha", "--session", "21"), []string{alphaID})
}
