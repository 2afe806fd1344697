package e2e

import (
	"os"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// e2e/conformance takes each source through each way back. These are the corners.

func TestAWakeThatFailsDoesNotBringAGrantBack(t *testing.T) {
	b := standIn(t).Asking()
	b.Write(b.Root+"/moody", "#!/bin/sh\n[ -e "+b.Root+"/broken ] && exit 1\nexec copilot \"$@\"\n")
	const bin = "copilot_bin = '~/../moody'\n"
	b.Config(bin + "allow_all = true\n")
	b.Ask(up(b, "alpha"), "first")
	b.CA("sleep", "alpha")
	b.Config(bin)
	b.Write(b.Root+"/broken", "")
	b.Expect(b.Run("ca", "up", "alpha"), 1)
	b.Must(os.Remove(b.Root + "/broken"))
	b.CA("send", "alpha", "[run touch made]")
	b.Await("alpha", "waiting")
}

func TestAProgramThatComesUpWithMoreIsEnded(t *testing.T) {
	b := standIn(t).Asking()
	b.Write(b.Root+"/wrapper", "#!/bin/sh\nexec copilot --allow-all \"$@\"\n")
	b.Config("allow_all = false\ncopilot_bin = '~/../wrapper'\n")
	b.Expect(b.Run("ca", "send", "alpha", "[run touch made]"), 2)
	b.Expect(b.Run("ca", "up", "alpha"), 1, "its permission is allow-all, and should be manual")
	equal(t, "Copilots", len(b.Natives()), 0)
}

// Copilot reads COPILOT_ALLOW_ALL again for each session.
func TestAnotherSessionDoesNotBringTheVariableBack(t *testing.T) {
	eachVersion(t, func(t *testing.T, b *bed) {
		b.Asking().Set("COPILOT_ALLOW_ALL=true")
		b.Config("allow_all = false\n")
		b.Ask(up(b, "alpha"), "first")
		first := b.Pin("alpha")
		b.CA("send", "alpha", "--command", "/new")
		b.CA("send", "alpha", "[run touch made]")
		b.CA("wait", "alpha", "--for", "idle,waiting")
		a := b.Agents()["alpha"]
		equal(t, "state and permission", a.State+" "+a.Permission, "waiting manual")
		equal(t, "whether it is on the first session", a.Session == first, false)
	})
}

// Only the newest Copilot takes /new during a turn.
func TestWorkOffScreenEndsBeforeTheVariableIsDroppedAgain(t *testing.T) {
	on(t, tools.Real[:min(len(tools.Real), 1)], func(t *testing.T, b *bed) {
		b.Asking().Set("COPILOT_ALLOW_ALL=true")
		b.Config("allow_all = false\n")
		b.Ask(up(b, "alpha"), "first")
		first, before := b.Pin("alpha"), b.Agents()["alpha"].PID
		b.CA("send", "alpha", "[gate long] second")
		b.Type("alpha", "/new ")
		b.See("alpha", "/new")
		b.Keys("alpha", "Enter")
		b.Until("it has left the session", func() bool { return b.Pin("alpha") != first })
		b.Expect(b.Run("ca", "wait", "alpha", "--timeout", "3s"), 5)
		b.Model.Open("long")
		b.Until("it is replaced", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.PID != before })
		equal(t, "the replies in the session that it left", len(b.Events(first, "assistant.message")), 2)
	})
}

func TestTheRecipeIsShown(t *testing.T) {
	b := standIn(t).Asking()
	b.Config("[agents.free]\nallow_all = true\n")
	b.CA("up", "free", "--", "--model", "m")
	b.With("CA_ALLOW_ALL=false").CA("up", "plain")
	free, plain := b.Agents()["free"], b.Agents()["plain"]
	equal(t, "permissions and model", []string{free.Permission, free.Model, plain.Permission}, []string{"all", "m", "manual"})
	for line := range strings.Lines(b.CA("ls")) {
		equal(t, "whether "+line+" is marked", strings.Contains(line, " all"), strings.HasPrefix(line, "free"))
	}
	contains(t, b.CA("status", "free"), "permission allow-all (its table in", "model m (its own flags)")
	b.Config("")
	b.Expect(b.Run("ca", "restart", "free"), 0, "permission is manual (the default), and was allow-all")
	b.Expect(b.Run("ca", "restart", "plain"), 0, "keeps allow_all=false ($CA_ALLOW_ALL)")
}

func TestPathsInFlagsFollowAMove(t *testing.T) {
	b := standIn(t)
	old, next := b.Home+"/old", b.Home+"/next"
	for _, dir := range []string{old + "/lib", next} {
		b.Must(os.MkdirAll(dir, 0o700))
	}
	b.CA("up", "alpha", "--dir", old, "--", "--add-dir", old+"/lib")
	b.Ask("alpha", "first")
	before := only(b)
	b.Expect(b.Run("ca", "move", "alpha", "--dir", next), 2, next+"/lib, which is missing")
	alive(t, before)
	b.Must(os.Mkdir(next+"/lib", 0o700))
	b.CA("move", "alpha", "--dir", next)
	contains(t, strings.Join(only(b).Argv, " "), "--add-dir "+next+"/lib")
}

func TestAnArchivesFlagsNeedTrust(t *testing.T) {
	b := standIn(t)
	archive := b.Root + "/alpha.tar"
	b.CA("up", "alpha", "--", "--allow-tool", "write", "--deny-url", "example.com", "--no-color")
	b.Ask("alpha", "first")
	b.CA("export", "alpha", "-o", archive)
	for _, c := range []struct {
		options, answer string
		isTrusted       bool
	}{{"</dev/null", "", false}, {"", "n", false}, {"", "y", true}, {"--trust-flags", "", true}} {
		here := testbed.New(t, tools, tools.StandIn)
		terminal, pane := here.Terminal(200, 30)
		terminal.Line(pane, "ca import "+archive+" --dir ~ "+c.options+"; echo exit=$?")
		if terminal.See(pane, "run commands: --allow-tool write"); c.answer != "" {
			terminal.See(pane, "[y/N]")
			terminal.Line(pane, c.answer)
		}
		terminal.See(pane, "exit=0")
		here.CA("up", "alpha")
		argv := strings.Join(only(here).Argv, " ")
		contains(t, argv, "--deny-url example.com", "--no-color")
		equal(t, "whether it has the grant", strings.Contains(argv, "--allow-tool"), c.isTrusted)
	}
	b.CA("restart", "alpha", "--", "--banner")
	b.CA("stop", "alpha")
	b.Expect(b.Run("ca", "import", archive, "--trust-flags"), 0, "keeps its own flags")
	b.CA("up", "alpha")
	argv := strings.Join(only(b).Argv, " ")
	equal(t, "its own flag and the archive's", []bool{strings.Contains(argv, "--banner"), strings.Contains(argv, "--allow-tool")}, []bool{true, false})
}
