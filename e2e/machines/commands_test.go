package machines

import (
	"os"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

func TestCommandsReachAnotherMachine(t *testing.T) {
	on(t, copilots(), func(p pair) {
		p.ca(0, "machines", "box", "ok", "agents stay", "copilot")
		p.ca(0, "up alpha alpha@box", "alpha: started", "alpha@box: started")
		equal(p, "ls", p.states(), "alpha@local idle, alpha@box idle")
		equal(p, "ls of one machine", p.states("--machine", "box"), "alpha@box idle")

		// No shell on the way reads the text, and the near environment stays here.
		text := `it's "$(touch ` + p.box.Root + `/ran)" and ` + "`id`; \\ ! é"
		equal(p, "the reply", p.Ask("alpha@box", text), "echo: "+text+"\n")
		equal(p, "whether it was run", exists(p.box.Root+"/ran"), false)
		p.ca(0, "log alpha@box", text)
		p.ca(0, `search '$(touch'`, "alpha@box")
		p.ca(0, `search '$(touch' --machine local`, "no match")
		p.ca(0, "status alpha@box", "alpha@box: idle", p.box.Workspace("alpha"))
		p.ca(0, "pin alpha@box", p.box.Pin("alpha"))
		p.ca(0, "who --machine box "+p.box.Pin("alpha"), "it is alpha's pin")
		p.ca(0, "sessions alpha@box", "pinned")
		p.Ask("alpha", "a stranger of the same name")
		p.ca(0, "doctor", "2 agents examined: no faults")

		p.ca(0, "send alpha@box '[gate held]'")
		p.ca(5, "wait --all --timeout 1s", "box: timed out", "alpha is working")
		p.ca(0, "wait alpha alpha@box --any", "alpha: idle")
		p.ca(3, "stop alpha@box", "box: alpha was left running")
		p.ca(0, "interrupt alpha@box")
		p.ca(0, "wait --all", "alpha@box: idle")

		// What names no agent stays here.
		p.ca(0, "stop --all")
		equal(p, "ls", p.states(), "alpha@local stopped, alpha@box idle")
		p.ca(0, "drain --machine box", "alpha@box: drained")
		p.ca(0, "resume")
		p.ca(1, "up alpha@box", "`ca --machine box resume")
		p.ca(0, "ls", "box: alpha is drained", "`ca --machine box resume alpha`")
		p.ca(0, "status alpha@box", "held", "`ca --machine box resume alpha`")
		p.ca(0, "ls --json", `"command":["ca","--machine","box","resume","alpha"]`)
		p.ca(1, "up alpha@box --json", `"advice":[["ca","--machine","box","resume","alpha"]]`)
		p.ca(0, "--machine box resume alpha", "alpha@box: resumed")
		p.ca(0, "events --json", `"agent":"alpha","machine":"local"`, `"machine":"box","kind":"drain"`)
		equal(p, "logins", p.logins(), 1)
	})
}

func TestTheOtherVerbs(t *testing.T) {
	p := standIn(t)
	folder := `it's "a" $(dir)`
	p.Must(os.MkdirAll(p.box.Home+"/"+folder, 0o700))
	// The shell has made this of ~/…
	p.Expect(p.With("NEAR_SECRET=1").Run("ca", "up", "web@box", "--dir", p.Home+"/"+folder, "--", "--model", "$(x) 'y'"), 0)
	equal(p, "its folder", p.box.Agents()["web"].Workspace, p.box.Home+"/"+folder)
	p.ca(0, "status web@box", `--model "\$(x) 'y'"`)
	equal(p, "the near environment", strings.Contains(p.Ask("web@box", "[run env]"), "NEAR_SECRET"), false)
	p.ca(2, `up '$(id)@box'`, "is not an agent name")
	p.ca(2, "up web@bxo", "did you mean box?")
	p.ca(2, "wbe@box", "did you mean `ca web@box`")
	p.ca(2, "stop web@box --machine local", "--machine leaves out")
	p.ca(2, "stop --all --machine ''", "--machine is empty")
	p.ca(2, "service install --machine box", "only for the machine that it runs on")
	p.Expect(p.Run("ca", "send", "web@box", "bad \xff"), 2, "not UTF-8")

	p.ca(0, "send web@box '[ask Which?]'")
	p.ca(0, "wait web@box --for waiting")
	p.ca(0, "answer web@box", "Which?", "ca answer web@box --request")
	p.ca(0, "answer web@box --text mine", "answered")
	p.ca(0, "wait web@box")
	p.ca(0, "fork web@box twin", "twin@box")
	p.ca(2, "rename twin@box other@local", "is not on box")
	p.ca(0, "rename twin@box other", "other@box")
	p.ca(0, "move other@box --dir '~'", "in "+p.box.Home)
	p.ca(0, "new other@box")
	p.ca(0, "up near")
	p.ca(0, "send near,web@box hello --wait --json", `"name":"near","machine":"local"`, `"name":"web","machine":"box"`)
	p.ca(0, "restart --all --machine all", "near: restarted", "web@box: restarted")
	p.ca(0, "sleep web@box")
	p.ca(0, "stop other@box")
	p.ca(0, "repair other@box", "no damage")
	p.ca(0, "forget other@box")
	equal(p, "ls", p.states(), "near@local idle, web@box idle")
	p.ca(0, "__complete status we", "web@box")
	p.ca(0, "__complete send near,we", "near,web@box")
	p.ca(0, "__complete ls --machine local,", "local,box")
	p.ca(0, "__complete up x --program ''", "copilot")
	p.ca(0, "__complete pin web@box ''", p.box.Pin("web"))
	p.ca(0, "config", "machines.box.ssh_args", "machines.box.timeout")
	p.ca(0, "drain --dry-run --machine box", "web@box")
	p.ca(0, "pin web@box "+p.box.Pin("web"))
	p.ca(1, "migrate --machine box /no/such /nor/this", "box: cannot use NEW")

	follower := p.start("events -f web@box --since 0s")
	p.Until("it follows", func() bool { return len(p.box.Find("--serve-ssh")) > 0 })
	p.box.Net.Cut()
	p.box.CA("stop", "web")
	p.Until("it has the exit", func() bool { return strings.Contains(follower.Output(), "web@box      exit") })
}

func TestOnATerminal(t *testing.T) {
	p := standIn(t)
	screen, pane := p.Terminal(100, 30)
	screen.Line(pane, "ca alpha@box; echo left=$?")
	screen.See(pane, "[alpha]", "/ commands")
	screen.Keys(pane, "C-b", "d")
	screen.See(pane, "left=0")
	p.ca(0, "send alpha@box '[gate held]'")
	screen.Line(pane, "clear; ca restart alpha@box; echo restart=$?")
	screen.See(pane, "box: alpha is busy", "[y/N]")
	screen.Line(pane, "y")
	screen.See(pane, "restart=0")

	p.ca(0, "up alpha")
	screen.Line(pane, "clear; ca; echo dashboard=$?")
	screen.See(pane, "q quit", "alpha@box", "alpha ")
	screen.Keys(pane, "/")
	screen.Line(pane, "@box")
	screen.See(pane, "> alpha@box")
	screen.Keys(pane, "s")
	screen.Line(pane, "from the dashboard")
	screen.See(pane, "sent to alpha@box", "echo: from the dashboard")
	screen.Keys(pane, "Enter")
	screen.See(pane, "[alpha]", "/ commands")
	screen.Keys(pane, "C-b", "d")
	screen.See(pane, "> alpha@box")
	p.box.Kill()
	screen.See(pane, "alpha@box: unknown", "cannot reach box")
	p.box.Start()
	screen.See(pane, "alpha@box: idle")
	screen.Keys(pane, "q")
	screen.See(pane, "dashboard=0")
}

func TestMoreCommandsThanAConnectionHasSessions(t *testing.T) {
	p := standIn(t)
	p.ca(0, "up alpha@box")
	var waiters []*testbed.Job
	for range 12 {
		waiters = append(waiters, p.start("wait alpha@box --for stopped"))
	}
	p.Until("all are served", func() bool { return len(p.box.Find("--serve-ssh")) >= len(waiters) })
	p.ca(0, "stop alpha@box")
	for _, waiter := range waiters {
		p.Expect(waiter.Wait(), 0, "alpha@box: stopped")
	}
}
