package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// Sends into an input box that is not plain and empty.

func TestSendLeavesTheDraftInEveryMode(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		over := func(mode string, enter func()) {
			t.Helper()
			b.Type("alpha", "my draft")
			b.See("alpha", "my draft")
			enter()
			b.Ask("alpha", "in "+mode)
			prompts := b.Events(alphaID, "user.message")
			equal(t, "the prompt", prompts[len(prompts)-1], "in "+mode)
			b.Until("the draft is back", func() bool {
				s := b.Screen("alpha")
				return strings.Contains(s, "my draft") && !strings.Contains(s, "stashed")
			})
			b.Keys("alpha", "C-u")
			b.See("alpha", "/ commands")
		}
		if b.Program.Real {
			over("history search", func() {
				b.Keys("alpha", "C-r")
				b.See("alpha", "reverse-i-search")
			})
		}
		if b.Program.Name != "1.0.63" {
			b.CA("send", "alpha", "--command", "/vim")
			b.See("alpha", "INSERT")
			over("vim", func() {
				b.Keys("alpha", "Escape")
				b.See("alpha", "NORMAL")
			})
		}
		b.CA("restart", "alpha", "--", "--screen-reader", "--plan")
		over("screen-reader mode", func() {})
	})
}

func TestSendYieldsToKeysAfterItsLook(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b.With("EDITOR="+editor(b)), "alpha"), "first")
		sendAround := func(text string, person func()) *testbed.Job {
			b.Until("the host has seen it at rest", func() bool { return strings.Contains(b.Read(b.State("run/alpha.view")), `"output"`) })
			held, isHeld, goOn := b.HoldAfterLook(1)
			job := held.Start("", "ca", "send", "alpha", text, "--timeout", "4s")
			b.Until("it has looked", isHeld)
			person()
			goOn()
			return job
		}
		sendAround("second", func() { b.Type("alpha", "my draft"); b.See("alpha", "my draft") }).Wait()
		b.See("alpha", "❯ my draft")
		b.Await("alpha", "idle")
		b.Keys("alpha", "C-u")
		b.See("alpha", "/ commands")

		b.Expect(sendAround("third", func() { b.Keys("alpha", "C-g"); b.See("alpha", "in the editor") }).Wait(), 5)
		equal(t, "typed into the editor", strings.Contains(b.Screen("alpha"), "third"), false)
		closeEditor(b)
		b.Await("alpha", "idle")

		sendAround("touch ran", func() { b.Type("alpha", "!"); b.See("alpha", "\n!") }).Wait()
		b.CA("wait", "alpha", "--timeout", "1m")
		equal(t, "run as a shell command", exists(b.Workspace("alpha")+"/ran"), false)
		equal(t, "the draft was submitted", strings.Contains(strings.Join(b.Events(alphaID, "user.message"), ""), "draft"), false)
	})
}

func TestFailedSendLeavesTheBoxAsItWas(t *testing.T) {
	b := standIn(t)
	b.With("STAND_IN_DROPS_ENTER=1").CA("up", "alpha")
	b.Type("alpha", "my draft")
	before := b.See("alpha", "my draft")
	b.Expect(b.Run("ca", "send", "alpha", "one\ntwo"), 1, "nothing was sent")
	equal(t, "screen", b.Screen("alpha"), before)
}

func TestDroppedPasteIsSentAgain(t *testing.T) {
	b := standIn(t)
	b.With("STAND_IN_DROPS_PASTE=1").CA("up", "alpha")
	b.Type("alpha", "my draft")
	b.See("alpha", "my draft")
	b.Ask("alpha", "hello")
	equal(t, "prompts", b.Events(alphaID, "user.message"), []string{"hello"})
	b.See("alpha", "❯ my draft")
}

func TestSendWaitsForADraftThatCannotBeStashed(t *testing.T) {
	b := standIn(t)
	b.With("STAND_IN_VERSION=1.0.59").CA("up", "alpha")
	b.Type("alpha", "my draft")
	before := b.See("alpha", "my draft")
	b.Expect(b.Run("ca", "send", "alpha", "hello", "--timeout", "2s"), 5, "may not be able to stash")
	equal(t, "screen", b.Screen("alpha"), before)
	b.Keys("alpha", "C-u")
	b.Ask("alpha", "hello")
}

func TestSendWaitsForAPastedBlock(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.Type("alpha", "\x1b[I\x1b[200~"+strings.Repeat("a line\r", 20)+"\x1b[201~")
		b.See("alpha", "[Paste #1")
		b.Expect(b.Run("ca", "send", "alpha", "hello", "--timeout", "2s"), 5, "a pasted block")
		equal(t, "it was asked to stash", strings.Contains(b.Screen("alpha"), "Stash isn't supported"), false)
	})
}

func TestDraftComesBackAfterACommand(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.Type("alpha", "\x1b[Imy draft")
		b.See("alpha", "my draft")
		b.CA("send", "alpha", "--command", "/rename title")
		equal(t, "still stashed", strings.Contains(b.See("alpha", "my draft"), "stashed"), false)
	})
}

func TestSendBesideAShellInANarrowPane(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "[bg sleep 777]")
		for _, columns := range []string{"48", "40", "30"} {
			b.Tmux("resize-window", "-t", "=alpha:", "-x", columns, "-y", "15")
			equal(t, "reply", b.Ask("alpha", columns), "echo: "+columns+"\n")
			b.Expect(b.Run("ca", "stop", "alpha"), 3)
		}
	})
}

func TestSendsAroundFocusOuts(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.CA("up", "alpha")
		var want []string
		for i := range *sends {
			if i%3 != 2 {
				b.Type("alpha", "\x1b[O")
			}
			want = append(want, fmt.Sprint("prompt ", i))
			b.Ask("alpha", want[i])
		}
		equal(t, "prompts", b.Events(alphaID, "user.message"), want)
	})
}

func TestSendAfterForkLandsInTheFork(t *testing.T) {
	on(t, tools.Newest(), func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		for i := range 3 {
			parent, text := b.Agents()["alpha"].Session, fmt.Sprint("for fork ", i)
			b.CA("send", "alpha", "--command", "/fork")
			b.Ask("alpha", text)
			equal(t, "in the parent", slices.Contains(b.Events(parent, "user.message"), text), false)
			equal(t, "in the fork", slices.Contains(b.Events(b.Agents()["alpha"].Session, "user.message"), text), true)
		}
	})
}

const onePixelPNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func TestRewrittenPromptCountsAsSent(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		image, err := base64.StdEncoding.DecodeString(onePixelPNG)
		b.Must(err)
		path := b.Workspace("alpha") + "/pixel.png"
		b.Write(path, string(image))
		b.Ask(up(b, "alpha"), `"`+path+`"`)
		logged := b.Events(alphaID, "user.message")
		equal(t, "prompts, and whether Copilot kept the path", fmt.Sprint(len(logged), strings.Contains(logged[0], path)), "1 false")
	})
}

func TestSendKeepsAViewersKeysOutOfItsPrompt(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		terminal, pane := b.Terminal(120, 40)
		terminal.Line(pane, "ca alpha")
		terminal.See(pane, "echo: first")
		held, isHeld, goOn := b.HoldAfterPaste()
		send := held.Start("", "ca", "send", "alpha", "second")
		b.Until("it has pasted", isHeld)
		terminal.Type(pane, "HUMAN")
		// A key of tmux's own is taken in turn, so by then the others have been dropped.
		terminal.Keys(pane, "C-b", "i")
		terminal.See(pane, "current pane")
		goOn()
		b.Expect(send.Wait(), 0)
		equal(t, "prompts", b.Events(alphaID, "user.message"), []string{"first", "second"})
		b.Until("the viewer can type again", func() bool { terminal.Type(pane, "x"); return strings.Contains(b.Screen("alpha"), "❯ x") })
	})
}

func TestSendTellsOfKeysThatGotIntoItsPrompt(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	held, isHeld, goOn := b.HoldAfterPaste()
	send := held.Start("", "ca", "send", "alpha", "second")
	b.Until("it has pasted", isHeld)
	b.Type("alpha", "ROBOT")
	goOn()
	b.Expect(send.Wait(), 0, "together with other text")
	equal(t, "warnings of a plain send", b.Expect(b.Run("ca", "send", "alpha", "/third\n\tline"), 0).Err, "")
}
