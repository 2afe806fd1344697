package e2e

import (
	"strings"
	"testing"
)

func TestDashboard(t *testing.T) {
	b := standIn(t)
	screen, pane := b.Terminal(80, 24)
	screen.Line(pane, "ca; echo left=$?")
	screen.See(pane, "No agents yet", "ca <name>")
	screen.Keys(pane, "n")
	screen.See(pane, "new agent:")
	screen.Line(pane, "alpha")
	screen.See(pane, "[alpha]", "/ commands")
	screen.Keys(pane, "C-b", "d")
	screen.See(pane, "> alpha idle", "── alpha: idle", "/ commands")

	screen.Keys(pane, "s")
	screen.See(pane, "to alpha:")
	screen.Line(pane, "quick question")
	screen.See(pane, "sent to alpha", "echo: quick question")

	drift(b, "drifted", id(1), "")
	b.With("COPILOT_ALLOW_ALL=").CA("up", "needy")
	shown := screen.See(pane, "1 waiting (needy)", "[pin-missing]", "> alpha")
	equal(t, "the first row", strings.Fields(strings.Split(shown, "\n")[2])[0], "needy")
	screen.Keys(pane, "j")
	screen.See(pane, "> drifted", "stacked pid")
	screen.Keys(pane, "f")
	screen.See(pane, "drifted: fixed")
	equal(t, "Copilots", len(b.Copilots()), 3)

	screen.Tmux("resize-window", "-t", pane, "-x", "45", "-y", "20")
	screen.Keys(pane, "?")
	screen.See(pane, "filter by name, state or title")
	screen.Keys(pane, "Space", "/")
	screen.Line(pane, "need")
	b.Until("only one agent shows", func() bool {
		s := screen.Screen(pane)
		return strings.Contains(s, "> needy") && !strings.Contains(s, "alpha") && strings.Contains(s, "q quit")
	})
	screen.See(pane, "Confirm folder trust")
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
