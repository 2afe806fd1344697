package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// Each verb is paused after each of its looks but the last, and a turn is begun.
func TestTurnThatBeginsBeforeTheActSurvives(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Write(b.PinPath("alpha"), id(1))
		drift(b, "alpha", id(1), "")
		b.CA("up", "alpha")
		live := b.Agents()["alpha"].PID
		turns := 0
		try := func(looks int, args ...string) {
			for nth := 1; nth <= looks; nth++ {
				turns++
				gate := fmt.Sprint("turn", turns)
				paused, isPaused, goOn := b.HoldAfterLook(nth)
				job := paused.Start("", "ca", args...)
				b.Until(args[0]+" has looked", isPaused)
				b.Enter("alpha", "[gate "+gate+"]")
				b.See("alpha", "Working")
				goOn()
				b.Expect(job.Wait(), 3, "a turn is under way")
				b.Model.Open(gate)
				b.See("alpha", "echo: [gate "+gate+"]")
				equal(t, "pid after "+args[0], b.Await("alpha", "idle").PID, live)
			}
		}
		try(2, "doctor", "--fix")
		b.CA("restart", "alpha")
		live = b.Agents()["alpha"].PID
		try(1, "stop", "alpha")
		try(2, "restart", "alpha")
		try(2, "new", "alpha")
		try(2, "drain", "--timeout", "0")

		// What each verb wrote down before its last look has been undone.
		killServer(b)
		b.Expect(b.Run("ca", "resume", "--login"), 0, "resumed")
	})
}

func TestKeysThatHaveNotShownYetSurvive(t *testing.T) {
	light(t, func(_ *testing.T, b *bed) {
		b.Ask(up(b.With("STAND_IN_KEY_DELAY=200ms"), "alpha"), "first")
		for _, args := range [][]string{{"stop", "alpha"}, {"restart", "alpha"}, {"new", "alpha"}, {"drain", "--timeout", "0"}} {
			b.Type("alpha", "my draft")
			b.Expect(b.Run("ca", args...), 3, "a draft is in the input box")
			b.Keys("alpha", "C-u")
			b.See("alpha", "/ commands")
		}
	})
}

func TestKeysSurviveInAProgramThatIsShortOfTime(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a process is runnable")
	}
	b := standIn(t)
	b.Type(up(b.With("STAND_IN_KEY_WORK=3s"), "alpha"), "my draft")
	b.Expect(b.Run("ca", "stop", "alpha"), 3, "a draft is in the input box")
}

func TestKeysThatAreNotReadAreSpared(t *testing.T) {
	b := standIn(t)
	b.With("STAND_IN_KEY_DELAY=1h").CA("up", "alpha")
	// It reads once, and then hangs.
	b.Until("it leaves keys unread", func() bool {
		b.Type("alpha", "x")
		return proc.HasUnreadInput(b.Format("alpha", "#{pane_tty}"))
	})
	b.Expect(b.Run("ca", "stop", "alpha"), 3, "has not read what was typed")
}

func TestQuestionHoldsNoLockAndGoesStale(t *testing.T) {
	b := standIn(t)
	b.Type(up(b, "alpha"), "a draft")
	b.See("alpha", "a draft")
	terminal, pane := b.Terminal(150, 40)
	terminal.Line(pane, "ca stop alpha; echo exit=$?")
	terminal.See(pane, "a draft is in the input box. Stop it anyway?")

	turn(b, "alpha", "never")
	terminal.Line(pane, "y")
	terminal.See(pane, "a turn is under way, and a draft is in the input box. Stop it anyway?")
	equal(t, "state", b.Agents()["alpha"].State, "working")
	terminal.Line(pane, "y")
	terminal.See(pane, "alpha: stopped", "exit=0")
}

func TestWaitForALockNamesItsHolder(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	paused, isPaused, goOn := b.HoldAfterLook(1)
	holder := paused.Start("", "ca", "pin", "alpha", alphaID)
	b.Until("it has the lock", isPaused)
	// tmux is given up on after some seconds, which would let the lock go.
	b.Must(holder.Cmd.Process.Signal(syscall.SIGSTOP))
	named := fmt.Sprintf("`ca pin` (pid %d) holds the lock on alpha", holder.Cmd.Process.Pid)
	b.Expect(b.Run("ca", "drain", "--force", "--timeout", "2s"), 3, "waiting: "+named)
	b.Expect(b.Run("ca", "send", "alpha", "hello", "--timeout", "2s"), 5, "timed out: "+named)
	goOn()
	equal(t, "state", b.Agents()["alpha"].State, "idle")
}

func TestSubagentAndDevServerAreSparedAndTakePrompts(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "[delegate helper]")
		equal(t, "a reply beside the subagent", b.Ask("alpha", "meanwhile"), "echo: meanwhile\n")
		b.Expect(b.Run("ca", "stop", "alpha"), 3, "a subagent is working")
		b.Expect(b.Run("ca", "drain", "--timeout", "0"), 3, "a subagent is working")
		b.Expect(b.Run("ca", "send", "alpha", "--command", "/exit", "--timeout", "1s"), 5, "a subagent is working")
		b.Model.Open("helper")
		b.CA("wait", "alpha", "--timeout", "1m")
		equal(t, "subagents that completed", len(b.Events(alphaID, "subagent.completed")), 1)

		for _, directive := range []string{"[detach sleep 666]", "[bg sleep 777]"} {
			b.Ask("alpha", directive)
			equal(t, "a reply after "+directive, b.Ask("alpha", "and now?"), "echo: and now?\n")
			b.Expect(b.Run("ca", "stop", "alpha"), 3, "background shell")
		}
	})
}

func TestDraftsThatCannotBeSeenAreSpared(t *testing.T) {
	each(t, func(_ *testing.T, b *bed) {
		b.With("EDITOR="+editor(b)).CA("up", "alpha")
		b.Keys("alpha", "C-g")
		b.See("alpha", "in the editor")
		b.Expect(b.Run("ca", "restart", "alpha"), 3, "a draft cannot be ruled out")
		b.Expect(b.Run("ca", "wait", "alpha", "--timeout", "200ms"), 5)
		closeEditor(b)

		b.Ask("alpha", "first")
		// After an editor 1.0.63 looks as if it had no focus, which a user's attach gives.
		b.Type("alpha", "\x1b[I")
		b.Type("alpha", "my draft")
		b.See("alpha", "my draft")
		b.Must(os.Rename(b.Session(alphaID), b.Root+"/away"))
		b.Expect(b.Run("ca", "stop", "alpha"), 3, "a draft is in the input box", "files are gone")
		b.Must(os.RemoveAll(b.Session(alphaID)))
		b.Must(os.Rename(b.Root+"/away", b.Session(alphaID)))
		b.Expect(b.Run("ca", "send", "alpha", "--command", "/new", "--timeout", "2s"), 5, "a draft is in the input box")

		if b.Program.Name == "1.0.63" {
			// It has only one session open at a time.
			return
		}
		b.Keys("alpha", "C-s")
		b.Until("the host has seen the stash", func() bool { return strings.Contains(b.Read(b.State("run/alpha.view")), `"stashes"`) })
		slashNew(b, "alpha")
		b.Expect(b.Run("ca", "drain", "--dry-run"), 3, "other open session "+alphaID[:8]+" is holding a stashed draft")
	})
}

func TestSuspendedCopilotIsSpared(t *testing.T) {
	each(t, func(_ *testing.T, b *bed) {
		pane := b.Adoptee("alpha", "copilot --session-id="+id(1))
		b.Type(pane, "my draft")
		b.See(pane, "my draft")
		b.Keys(pane, "C-z")
		b.See(pane, "Stopped")
		b.Expect(b.Run("ca", "stop", "alpha"), 3, "suspended")
		b.Line(pane, "clear; fg")
		b.See(pane, "my draft")
	})
}

func TestTypingThroughAGroupedSessionIsSeen(t *testing.T) {
	b := standIn(t)
	b.Write(b.PinPath("alpha"), id(1))
	drift(b, "alpha", id(1), "")
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "tmux new-session -t alpha -s phone")
	terminal.See(pane, "[phone]", "/ commands")
	terminal.Keys(pane, "C-u")
	contains(t, doctor(b, 3, "--fix")[1].Action, "just typed")
}

func TestBusyAgentDoesNotHideAFailure(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "broken")
	turn(b, "alpha", "never")
	b.Write(b.State("agents/broken.json"), "{")
	b.Expect(b.Run("ca", "stop", "alpha", "broken"), 1, "a turn is under way", "broken.json")
}

func TestHostIsAskedOverItsSocketOrBySignal(t *testing.T) {
	b := standIn(t)
	hostSignals := func(b *bed) []entry {
		host := one(b, "__host alpha")
		b.CA("restart", "alpha")
		b.CA("stop", "alpha")
		return slices.DeleteFunc(journal(b, "signal"), func(e entry) bool { return e.PID != host.PID })
	}
	equal(t, "protocol", testbed.Decode[struct{ Protocol int }](b, b.Read(b.State("run/"+up(b, "alpha")+".json"))).Protocol, 2)
	equal(t, "signals to a host with a socket", len(hostSignals(b)), 0)
	contains(t, journal(b, "exit")[0].Evidence, "`ca restart`")

	deep := b.With("XDG_STATE_HOME=" + b.Root + "/" + strings.Repeat("deep/", 25))
	deep.CA("up", "alpha")
	equal(t, "signals to one whose socket's path is long", len(hostSignals(deep)), 0)

	b.Must(os.Remove(b.State("run/" + up(b, "alpha") + ".sock")))
	equal(t, "the signal to one whose socket is gone", hostSignals(b)[0].Signal, "SIGUSR1")
}

func TestAStashThatIsGoneIsNotTakenToStayBehind(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	b.Ask("alpha", "hello")
	b.Type("alpha", "my draft")
	b.Keys("alpha", "C-s")
	b.Until("the host has seen the stash", func() bool { return strings.Contains(b.Read(b.State("run/alpha.view")), `"stashes"`) })
	// It is waiting, and so follows the very moment that the draft has gone.
	send := b.Start("", "ca", "send", "alpha", "--command", "/new")
	b.Keys("alpha", "C-s", "C-u")
	b.Expect(send.Wait(), 0)
	b.CA("stop", "alpha")
}
