package machines

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

var cuts = flag.Int("cuts", 12, "how many moves to cut short")

func TestEachProgramMovesAndComesBack(t *testing.T) {
	on(t, append(copilots(), tools.Others...), func(p pair) {
		here, there := p.Home+"/src/it's $(web)", p.box.Home+"/src/it's $(web)"
		p.Write(here+"/notes.txt", "mine")
		p.CA("up", "web", "--dir", here)
		if p.Agents()["web"].State == "waiting" {
			p.ca(0, "answer web yes")
		}
		p.Ask("web", "first")
		session := p.Agents()["web"].Session

		advice := p.ca(2, "move web --to box", "nothing was changed", "has no folder "+there)
		equal(p, "ls", p.states(), "web@local idle")
		p.Expect(p.Run("bash", "-c", advice[strings.Index(advice, "  rsync"):strings.Index(advice, ":./")+3]), 0)
		equal(p, "the copy", p.Read(there+"/notes.txt"), "mine")

		// It waits for the turn.
		p.ca(0, "send web '[gate held]'")
		move := p.start("move web --to box --trust")
		p.Until("it waits", func() bool { return strings.Contains(move.Output(), "a turn is under way") })
		p.Model.Open("held")
		p.Expect(move.Wait(), 0, "copying its conversation", "web@box: moved, in "+there+" on session "+session)
		equal(p, "ls", p.states(), "web@local stopped, web@box idle")
		p.remembers("web@box", "first", "[gate held]")
		p.ca(0, "send web@box '[run pwd]' --wait", there)

		for _, command := range []string{"web", "send web hello", "new web", "restart web", "fork web twin", "repair web", "pin web " + session} {
			p.ca(1, command, "has moved to box")
		}
		p.ca(0, "up --all", "left stopped")
		p.ca(0, "log web", "first")
		p.ca(0, "doctor", "no faults")

		p.ca(0, "move web@box --to local", "web: moved")
		equal(p, "ls", p.states(), "web@local idle, web@box stopped")
		p.remembers("web", "first", "[gate held]", "[run pwd]")
		p.Expect(p.box.Run("ca", "web"), 1, "has moved to")
	})
}

// settled returns a pair whose agent alpha has had a turn, and has a folder on both machines.
func settled(p pair) pair {
	p.ca(0, "up alpha")
	p.Ask("alpha", "first")
	p.Must(os.MkdirAll(p.box.Workspace("alpha"), 0o700))
	return p
}

func TestAMoveThatCannotEnd(t *testing.T) {
	p := settled(standIn(t))
	p.ca(0, "up alpha@box -- --no-color")
	p.ca(3, "move alpha --to box", "an agent named alpha is running here")
	p.ca(0, "rename alpha@box other")
	p.ca(0, "stop other@box")
	p.ca(0, "new alpha")
	p.Ask("alpha", "first")

	// The two copies of the conversation have gone different ways.
	p.ca(0, "export alpha -o alpha.tar")
	p.ca(0, "import alpha.tar --name alpha@box")
	p.Ask("alpha@box", "there")
	p.ca(3, "doctor", "twin", "is open in alpha too")
	p.ca(0, "stop alpha@box")
	p.Ask("alpha", "here")
	p.ca(1, "move alpha --to box", "each copy has turns that the other lacks", "alpha stays on local")
	p.remembers("alpha", "first", "here")
	p.remembers("alpha@box", "first", "there")
}

func TestTheCopyOfAMovedAgent(t *testing.T) {
	p := settled(standIn(t))
	p.ca(0, "stop alpha")
	p.ca(0, "move alpha --to box", "moved, and left stopped")
	p.ca(0, "move alpha --to box", "moved")
	p.ca(0, "move alpha@box --to box", "already there")
	p.Ask("alpha@box", "second")
	// Whichever of the two is named, it is the agent that moves.
	p.ca(0, "move alpha --to local", "alpha: moved")
	p.remembers("alpha", "first", "second")

	// Under another name, it still takes the place of its copy.
	p.ca(0, "move alpha --to box")
	p.ca(0, "rename alpha@box beta")
	p.ca(0, "move beta@box --to local")
	equal(p, "ls", p.states("--machine", "local"), "beta@local idle")
	p.ca(0, "rename beta alpha")

	p.ca(0, "move alpha --to box")
	p.ca(1, "wait alpha", "has moved to box")
	p.ca(2, "move alpha --to local --revive", "is not gone")
	p.ca(0, "drain")
	p.ca(0, "resume", "left stopped")
	t.Run("released", func(t *testing.T) {
		if len(tools.Releases) == 0 {
			t.Skip("needs the released ca; run scripts/test")
		}
		p.Config("")
		defer p.configure(patient)
		p.Expect(p.Run(tools.Releases[0], "up", "alpha"), 1, "newer ca")
	})
	p.box.CA("stop", "alpha")
	p.box.Kill()
	p.ca(1, "move alpha --to local --force", "may be on box", "--revive")
	p.ca(0, "move alpha --to local --revive", "alpha: kept", "there are now two")
	p.remembers("alpha", "first", "second")
}

func TestAMoveWhoseSourceNeverHeard(t *testing.T) {
	p := settled(standIn(t))
	p.box.Config("")
	p.configure(patient, "[agents.alpha]", "args = ['--deny-tool', 'shell', '--no-color']")
	p.ca(0, "move alpha --to box", "and was allow-all; no longer has --no-color")
	p.ca(0, "status alpha@box", "--deny-tool shell")
	unheard := strings.Replace(p.Read(p.State("agents/alpha.json")), `"arrived":true,`, "", 1)
	p.Write(p.State("agents/alpha.json"), unheard)
	p.ca(3, "doctor", "unfinished")
	p.ca(0, "ls", "moving to box")
	p.ca(0, "rename alpha@box beta")
	p.ca(0, "move alpha --to box", "beta@box: moved")

	// It might have gone on to a third machine before it was forgotten there.
	p.Write(p.State("agents/alpha.json"), unheard)
	p.ca(0, "stop beta@box")
	p.ca(0, "forget beta@box")
	p.ca(2, "move alpha --to local", "is only the copy")
	p.ca(2, "move alpha --to box", "is only the copy")
	equal(p, "ls", p.states(), "alpha@local stopped")
}

func TestExportAndImport(t *testing.T) {
	p := settled(standIn(t))
	p.Expect(p.With("TOKEN=hush").Run("ca", "restart", "alpha"), 0)
	archive := p.CA("export", "alpha")
	listing := p.Expect(p.Start(archive, "tar", "-t").Wait(), 0, "ca-agent.json", "events.jsonl").Out
	equal(p, "locks and secrets", strings.Contains(listing, ".lock") || strings.Contains(archive, "hush"), false)
	p.ca(0, "export alpha -o /dev/null")
	p.ca(0, "up leaky -- --api-key hush")
	p.Ask("leaky", "first")
	leaky := p.Expect(p.Run("ca", "export", "leaky"), 0, "--api-key …")
	equal(p, "whether a flag's value is exported", strings.Contains(leaky.Out+leaky.Err, "hush"), false)

	importThere := func(archive string, args ...string) testbed.Result {
		return p.Start(archive, "ca", append([]string{"import", "--machine", "box"}, args...)...).Wait()
	}
	p.Expect(importThere(archive[:len(archive)/2]), 2, "nothing was imported")
	p.Expect(importThere(strings.Replace(archive, "echo: first", "echo: fIrst", 1)), 2, "damaged or changed")
	p.Expect(importThere(archive, "--dir", "/no/such"), 2, "is missing")
	equal(p, "whether the program's home was touched", exists(p.box.Home+"/.copilot"), false)
	p.Expect(importThere(archive, "--name", "beta", "--dir", "~"), 0, "beta@box: imported")
	p.Ask("beta@box", "second")
	p.ca(0, "stop beta@box")
	p.Expect(importThere(archive, "--name", "beta"), 0, "has all that the archive has, and more")

	p.ca(0, "export beta@box -o back.tar")
	p.ca(3, "import back.tar --name alpha", "is running here")
	p.ca(0, "stop alpha")
	p.ca(0, "import back.tar --name alpha")
	p.remembers("alpha", "first", "second")
}

// watch fails the test if the agent is ever live on both machines.
func (p pair) watch() {
	done, stopped := make(chan struct{}), make(chan struct{})
	p.t.Cleanup(func() { close(done); <-stopped })
	go func() {
		defer close(stopped)
		for {
			// One that outlives the look at the other machine has run at the same time.
			if here := p.Natives(); len(here) > 0 && len(p.box.Natives()) > 0 && here[0].Alive() {
				p.t.Errorf("it is live on both machines")
			}
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
}

func TestAMoveThatIsCutShort(t *testing.T) {
	programs := copilots()
	if !tools.Thorough {
		programs = programs[:1]
	}
	on(t, programs, func(p pair) {
		settled(p).watch()
		// With a delay, the time goes to the steps between the machines.
		p.box.Net.Delay(25 * time.Millisecond)
		moves := []string{"move alpha --to box", "move alpha@box --to local"}
		states := []string{"alpha@local stopped, alpha@box idle", "alpha@local idle, alpha@box stopped"}
		var takes [2]time.Duration
		for way, move := range moves {
			began := time.Now()
			p.ca(0, move)
			takes[way] = time.Since(began)
		}
		faults := []func(*testbed.Job){
			func(*testbed.Job) { p.box.Net.Cut() },
			func(move *testbed.Job) { _ = move.Cmd.Process.Kill() },
			func(*testbed.Job) {
				for _, far := range p.box.Find("--serve-ssh") {
					_ = far.Signal(syscall.SIGKILL)
				}
			},
		}
		prompts, count := []string{"first"}, *cuts
		if p.Program.Real {
			count /= 2
		}
		for i := range count {
			way := i % 2
			move := p.start(moves[way])
			time.Sleep(takes[way] * time.Duration(2*i+1) / time.Duration(2*count))
			faults[i%len(faults)](move)
			p.t.Log(move.Wait())
			// A launch on either side must not make a second one.
			p.Run("ca", "resume")
			p.box.Run("ca", "resume")
			p.ca(0, moves[way])
			p.awaitStates(states[way])
			prompts = append(prompts, fmt.Sprint("turn ", i))
			p.Ask([]string{"alpha@box", "alpha"}[way], prompts[i+1])
		}
		p.remembers([]string{"alpha", "alpha@box"}[count%2], prompts...)
		p.ca(0, "doctor", "no faults")
	})
}

func TestTheHoldOnAFarCopyIsLiftedFromHere(t *testing.T) {
	p := standIn(t)
	p.ca(0, "up alpha@box")
	p.Must(os.MkdirAll(p.Workspace("alpha"), 0o700))
	p.ca(0, "move alpha@box --to local")
	p.ca(0, "status alpha@box", "`ca move alpha@box --to box`")
	p.ca(0, "move alpha@box --to box")
	equal(p, "ls", p.states(), "alpha@local stopped, alpha@box idle")
}
