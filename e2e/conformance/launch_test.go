package conformance

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

func TestOneProcessComesBackOnWhatWasOnScreen(t *testing.T) {
	each(t, func(b bed) {
		settings := b.Read(b.Home + "/" + b.settings)
		b.Config("allow_all = true\n[hooks]\non_start = 'echo $CA_REASON >>~/hooks'\n")
		var racers []*testbed.Job
		for range 4 {
			racers = append(racers, b.With("SECRET=kept").Start("", "ca", "up", "alpha"))
		}
		for _, job := range racers {
			b.Expect(job.Wait(), 0, "ready")
		}
		a := b.Agents()["alpha"]
		equal(b, "processes", len(b.working()), 1)
		equal(b, "program and version", a.Program+a.Version, b.Program.Kind+b.Program.Name)
		equal(b, "pin", a.Pin, a.Session)

		// With no prompt there may be no transcript, and nothing is amiss.
		if said := b.ca(0, "restart alpha", "ready"); strings.Contains(said, "starts empty") {
			b.t.Fatalf("a false alarm: %s", said)
		}
		b.ca(0, "send alpha first --wait", "echo: first")
		first := b.Agents()["alpha"].Session
		for _, command := range b.fresh {
			b.switchBy("alpha", command)
			b.ca(0, "send alpha second --wait", "echo: second")
		}
		equal(b, "the session resumed", b.switchBy("alpha", "/resume "+first), first)
		forked := b.switchBy("alpha", b.fork)
		b.ca(0, "send alpha third --wait", "echo: third")

		for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			// A shutdown just after a key is taken to be the user's.
			b.ca(0, "send alpha '[gate never]'")
			old := b.Await("alpha", "working")
			b.Must(syscall.Kill(old.PID, sig))
			a = b.await("alpha", "it is back", func(a testbed.Agent) bool { return a.State == "idle" && a.PID != old.PID })
			equal(b, "the session and the outcome after a crash", a.Session+" "+a.Outcome, forked+" interrupted")
		}
		b.ca(0, "send alpha '[run echo $SECRET $CA_AGENT]' --wait", "kept alpha")
		b.ca(0, "send alpha '[history]' --wait", "first | third")
		b.ca(0, "search second", "echo: second")
		b.ca(0, "doctor", "no faults")
		equal(b, "processes", len(b.working()), 1)
		equal(b, "starts", b.Read(b.Home+"/hooks"), "launch\nrestart\ncrash\ncrash\n")

		b.enter("alpha", "/exit")
		b.Await("alpha", "stopped")
		b.ca(0, "resume", "left stopped")
		equal(b, "the user's settings", b.Read(b.Home+"/"+b.settings), settings)

		// Nobody hears of a program that they do not have.
		said := strings.ToLower(b.ca(0, "config") + b.ca(0, "doctor") + b.ca(0, "ls") + b.ca(0, "status alpha") + b.ca(0, "--help") + b.ca(0, "restart --help"))
		for other := range dialects {
			if other != b.Program.Kind && strings.Contains(said, other) {
				b.t.Fatalf("%s is mentioned in:\n%s", other, said)
			}
		}
	})
}

func TestASessionOpensOnceAndIsNeverQuietlyBlank(t *testing.T) {
	each(t, func(b bed) {
		b.ca(0, "up alpha")
		b.Ask("alpha", "first")
		a := b.Agents()["alpha"]
		b.ca(0, "stop alpha")

		pane := b.Shell("mine", a.Workspace)
		b.Line(pane, b.Program.Kind+" "+strings.Join(b.resume, " ")+" "+a.Session)
		b.See(pane, "echo: first")
		b.Until("it is known to have the session", func() bool { return strings.Contains(b.ca(0, "who "+a.Session[:18]), "has "+a.Session+" open: ") })
		mine := b.working()[0]
		b.ca(4, "up alpha", "is open in pid")
		b.ca(3, "doctor --fix", "held")
		equal(b, "the bystander lives", mine.Alive(), true)
		b.enter(pane, "/exit")
		b.Until("it has gone", func() bool { return !mine.Alive() })

		path := b.transcriptOf(a.Session)
		b.Must(os.Rename(path, b.Root+"/aside"))
		b.ca(1, "up alpha", "is missing", "would start blank")
		b.Must(os.Rename(b.Root+"/aside", path))
		b.ca(0, "up alpha", "resuming")
		b.remembers("alpha", "first")
	})
}

func TestOneStartedByHandIsAdopted(t *testing.T) {
	each(t, func(b bed) {
		// The default is another program, so only the pane tells.
		other := map[bool]string{true: "claude", false: "copilot"}[b.Program.Kind == "copilot"]
		b.Config("program = '" + other + "'\nworkspace_base = '~/w'\n")
		pane := b.Shell("alpha", b.Home+"/w/agent-alpha")
		b.Line(pane, "SECRET=kept "+b.byHand)
		mine := b.await("alpha", "it is seen", func(a testbed.Agent) bool { return a.State == "idle" && a.Session != "" })
		b.ca(0, "send alpha '/not a command' --wait", "not a command")
		b.ca(0, "up alpha", "already running")
		a := b.Agents()["alpha"]
		equal(b, "what was adopted", fmt.Sprint(a.Program, a.PID, a.Pin, a.Hosted), fmt.Sprint(b.Program.Kind, mine.PID, mine.Session, false))

		b.ca(2, "up alpha --program "+other, "cannot change program")
		b.ca(0, "restart alpha", mine.Session)
		equal(b, "pane", b.Format("alpha", "#{pane_id}"), pane)
		b.ca(0, "send alpha '[history]' --wait", "not a command")
		if env := proc.Environ(b.Agents()["alpha"].PID); env.Get("SECRET") != "kept" {
			b.t.Fatal("it has lost its environment")
		}
	})
}

func TestSleepUpgradeRenameAndFork(t *testing.T) {
	each(t, func(b bed) {
		// It is launched from another agent's tool, whose marks it must not keep.
		b.Expect(b.With("CLAUDECODE=1", b.marker+"=1").Run("ca", "up", "alpha"), 0)
		a := b.Agents()["alpha"]
		equal(b, "a mark", proc.Environ(a.PID).Get(b.marker), "")
		b.Ask("alpha", "first")
		b.ca(0, "sleep alpha")
		b.See("alpha", "echo: first", "asleep")
		equal(b, "processes", len(b.working()), 0)
		b.ca(0, "send alpha second --wait", "echo: second")

		b.ca(0, "restart --outdated", "up to date")
		b.Write(b.Root+"/newer", "#!/bin/sh\n[ \"$1\" = --version ] && echo 99.0.0 || exec "+b.Root+"/bin/"+b.Program.Kind+" \"$@\"\n")
		b.Config("allow_all = true\n[programs." + b.Program.Kind + "]\nbin = '" + b.Root + "/newer'\n")
		b.ca(0, "doctor", "outdated", "99.0.0")
		b.ca(0, "restart --outdated --when-idle", "restarted on session "+a.Session)

		b.ca(0, "rename alpha beta", a.Session)
		b.ca(0, "fork beta gamma")
		b.Ask("gamma", "third")
		b.remembers("gamma", "first", "second", "third")
		b.remembers("beta", "first", "second")
		equal(b, "the fork's program", b.Agents()["gamma"].Program, b.Program.Kind)

		b.ca(0, "new gamma --carry-over")
		b.Until("it has been told of the old session", func() bool { return strings.Contains(b.ca(0, "log gamma"), "echo: This session takes over") })
		b.ca(0, "sessions gamma", "retired", "pinned by beta")
	})
}
